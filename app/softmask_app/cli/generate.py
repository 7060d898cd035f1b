"""Generate sentences."""

import json
import sys
from argparse import ArgumentParser, Namespace
from contextlib import nullcontext
from pathlib import Path

import softmask
from softmask_app.cli.options import add_analyser, add_device, add_encoding, add_model, add_noise, add_search, choices
from softmask_app.cli.terminal import heard_or_not

# In a terminal, this many samples are played before they are printed.
_PLAYED = 3
# A text's further lines stand under its first, to the right of the time.
_HANGING = "\n" + " " * len("t = 500  ")
_SAMPLING = ("sampler", "noise", "order", "plain", "search", "beam")
_SETTINGS = ("n", "seed", "steps", "temperature", "candidates", "steering", "lambda_", *_SAMPLING)


def add_arguments(parser: ArgumentParser) -> None:
    controls = parser.add_argument_group("controls")
    for name, control in softmask.CONTROLS.items():
        explained = f"{control.help}: {control.example!r}" + "; repeatable" * control.repeatable
        action = "append" if control.repeatable else "store"
        controls.add_argument(f"--{name}", type=type(control.example), action=action, help=explained)
    controls.add_argument("--batch", metavar="FILE", help='JSON Lines such as {"length": 7}, or a table of controls')
    add_encoding(controls)
    add_model(parser)
    parser.add_argument("-n", type=int, default=1, help="samples, for each line of a batch (default 1)")
    parser.add_argument("--seed", type=int, help="default: a new one, which is reported")
    parser.add_argument("--steps", type=int, help="1 to 500 (default: the model's)")
    parser.add_argument("--temperature", type=float, help="0 to 3 (default: the model's)")
    parser.add_argument(
        "--candidates", type=int, help="keep the best of this many; 1 for no selection (default: the model's)"
    )
    parser.add_argument("--steering", default="default", help="default, paper (gradients and MBR alone) or none")
    parser.add_argument(
        "--lambda",
        dest="lambda_",
        metavar="X",
        type=float,
        default=1.0,
        help="the fluency weight: lower steers harder (default 1)",
    )
    parser.add_argument("--sampler", help=f"in place of the model's own. {choices(softmask.SAMPLERS)}")
    add_noise(parser)
    parser.add_argument(
        "--order",
        help=f"by what makes a word come late. {choices(softmask.ORDERS)}",
    )
    corrections = parser.add_argument_group("the sampler's corrections (default: the model's)")
    corrections.add_argument("--plain", action="store_true", help="turn off all that aren't given")
    for name, setting in softmask.SAMPLER_SETTINGS.items():
        corrections.add_argument(f"--{name}", type=float, metavar="X", help=setting.help)
    add_search(parser)
    parser.add_argument("--judge", action="store_true", help="say whether each control was met")
    add_analyser(parser)
    parser.add_argument("--rivals", action="store_true", help="show every candidate and its risk")
    parser.add_argument("--trace", action="store_true", help="show the trajectory too")
    parser.add_argument("--save", metavar="FILE", help="as .json, .html, .svg, .gif or .tex; several are numbered")
    parser.add_argument("--json", action="store_true", help="print a line of JSON a sample")
    add_device(parser)


def _as_json(sample: softmask.Sample, target: int, arguments: Namespace) -> str:
    line = {"text": sample.text, "tokens": sample.tokens, "target": target, "seed": sample.seed}
    if arguments.judge:
        keys = ("control", "wanted", "met", "untold", "score", "finding", "judge")
        line["verdicts"] = [{key: getattr(verdict, key) for key in keys} for verdict in sample.verdicts]
    if arguments.rivals:
        line["rivals"] = [rival._asdict() for rival in sample.rivals]
    if arguments.trace:
        line["trajectory"] = [
            {"t": frame.t, "tokens": frame.tokens}
            | ({"note": frame.note} if frame.note else {})
            | ({"hypotheses": [one._asdict() for one in frame.hypotheses]} if frame.hypotheses else {})
            for frame in sample.trajectory
        ]
    return json.dumps(line)


def _as_text(sample: softmask.Sample, arguments: Namespace) -> str:
    from softmask_app.reel import lane_of
    from softmask_app.summary import key_rows

    trace = key_rows(lane_of(sample)) if arguments.trace else []
    rows = [f"t = {t:>3}  {text}".replace("\n", _HANGING) for t, text in trace]
    rows.append(sample.text)
    rows += [
        f"  {'Met' if v.met else 'UNTOLD' if v.untold else 'MISSED'}: {v.control} {v.wanted}. "
        f"{v.finding} Judge: {v.judge}."
        for v in sample.verdicts
    ]
    rows += [f"  risk {rival.risk:.3f}  {rival.text}" for rival in sample.rivals if arguments.rivals]
    return "\n".join(rows) + ("\n" if len(rows) > 1 else "")


def run(arguments: Namespace) -> None:
    from softmask_app.cli.unmasking import play  # It brings PyTorch, which no other command should wait for.

    flags = {name: getattr(arguments, name) for name in softmask.CONTROLS}
    lines = {0: {}} if arguments.batch is None else softmask.read_batch(arguments.batch, arguments.encoding)
    numbers = list(lines)
    model = softmask.load(arguments.model, arguments.device)
    analyser = softmask.Analyser(arguments.tagger, arguments.parser)
    settings = {name: getattr(arguments, name) for name in (*_SETTINGS, *softmask.SAMPLER_SETTINGS)}
    settings["judge"] = analyser if arguments.judge else None
    try:
        results = model.generate_batch([flags | line for line in lines.values()], **settings)
    except softmask.TargetError as error:
        place = "" if arguments.batch is None else f"{arguments.batch}, line {numbers[error.target] + 1}: "
        raise softmask.InputError(place + error.cause) from error

    told: set[str] = set()
    for count, (target, sample) in enumerate(results, start=1):
        for note in (*sample.notes, *([f"Seed {sample.seed}."] if arguments.seed is None else [])):
            if note not in told:
                told.add(note)
                with heard_or_not(sys.stderr):
                    print(note, file=sys.stderr)
        if arguments.save:
            path = Path(arguments.save)
            several = len(lines) * arguments.n > 1
            sample.save(path.with_stem(f"{path.stem}-{count}") if several else path)
        if arguments.trace and not arguments.json and count <= _PLAYED and sys.stdout.isatty():
            play(sample)
        as_json = arguments.json and _as_json(sample, numbers[target], arguments)
        with heard_or_not(sys.stdout) if arguments.save else nullcontext():
            print(as_json or _as_text(sample, arguments))
