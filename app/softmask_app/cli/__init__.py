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
    serve,
    train,
    train_parser,
    train_steering,
    train_teacher,
)
from softmask_app.cli.terminal import printable, silence

COMMANDS = {
    "serve": serve,
    "generate": generate,
    "importance": importance,
    "export": export,
    "corpus": corpus,
    "train": train,
    "ensemble": ensemble,
    "clean": clean,
    "label": label,
    "train-steering": train_steering,
    "train-parser": train_parser,
    "train-teacher": train_teacher,
    "evaluate": evaluate,
    "download-e2e": download,
    "download-base": download_base,
    "bench": bench,
    "check": check,
}


def main(argv: Sequence[str] | None = None) -> int:
    parser = argparse.ArgumentParser(
        prog="softmask", description="See, steer and understand a diffusion language model."
    )
    commands = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")
    argv = sys.argv[1:] if argv is None else argv
    for name, command in COMMANDS.items():
        own = commands.add_parser(name, help=command.__doc__, description=command.__doc__, allow_abbrev=False)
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
