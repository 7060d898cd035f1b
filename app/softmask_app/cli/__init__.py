"""The `softmask` command. Only the chosen subcommand lists its flags, so that it alone imports what it needs."""

import argparse
import io
import sys
from collections.abc import Sequence
from contextlib import suppress

from softmask import InputError
from softmask_app.cli import (
    bench,
    check,
    clean,
    corpus,
    download,
    download_base,
    ensemble,
    evaluate,
    export,
    generate,
    importance,
    label,
    likelihood,
    serve,
    train,
    train_parser,
    train_steering,
    train_teacher,
)
from softmask_app.cli.terminal import printable, silence

_GROUPS = {
    "to use a model": {
        "serve": serve,
        "generate": generate,
        "importance": importance,
        "likelihood": likelihood,
        "export": export,
        "download-base": download_base,
        "check": check,
    },
    "to train your own": {
        "corpus": corpus,
        "train": train,
        "label": label,
        "train-steering": train_steering,
        "clean": clean,
    },
    "to reproduce the paper": {
        "download-e2e": download,
        "evaluate": evaluate,
        "bench": bench,
        "train-teacher": train_teacher,
        "train-parser": train_parser,
        "ensemble": ensemble,
    },
}
COMMANDS = {name: command for group in _GROUPS.values() for name, command in group.items()}


def _overview() -> argparse.ArgumentParser:
    """Return a parser that only lists the commands in their groups, since subcommands can't be grouped."""
    parser = argparse.ArgumentParser(
        prog="softmask",
        usage="%(prog)s [-h] COMMAND ...",
        description="See, steer and understand a diffusion language model.",
        epilog="`softmask COMMAND --help` lists a command's flags.",
    )
    for title, commands in _GROUPS.items():
        group = parser.add_argument_group(title)
        for name, command in commands.items():
            group.add_argument(name, help=command.__doc__)
    return parser


def main(argv: Sequence[str] | None = None) -> int:
    parser = argparse.ArgumentParser(prog="softmask")
    parser.format_help = _overview().format_help  # type: ignore[method-assign]
    commands = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")
    argv = sys.argv[1:] if argv is None else argv
    for name, command in COMMANDS.items():
        own = commands.add_parser(name, description=command.__doc__, allow_abbrev=False)
        if name in argv:
            command.add_arguments(own)
    arguments = parser.parse_args(argv)
    if isinstance(sys.stdout, io.TextIOWrapper):  # An ASCII terminal gets escapes for "£", not a crash.
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        COMMANDS[arguments.command].run(arguments)
        sys.stdout.flush()
    except InputError as error:
        print(f"softmask: {printable(str(error))}", file=sys.stderr)
        return 2
    except KeyboardInterrupt:
        return 130
    except BrokenPipeError:  # The reader, such as `head`, has seen enough.
        silence(sys.stdout)
        silence(sys.stderr)
    except OSError as error:  # Such as a full disk under the output.
        print(f"softmask: {printable(str(error))}", file=sys.stderr)
        with suppress(OSError):
            sys.stdout.close()
        return 2
    return 0
