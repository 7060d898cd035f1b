"""Generate sentences."""

import json
import sys
from argparse import ArgumentParser, Namespace
from typing import Any

import softmask
from softmask_app.cli.batch import read_batch
from softmask_app.cli.options import add_device, add_model
from softmask_app.summary import key_frames, masked_text

CONTROL_FLAGS: dict[str, dict[str, Any]] = {
    "length": {"type": int, "help": "exactly this many tokens, punctuation included"},
    "template": {"help": "fill in the blanks, one token each: 'The ___ serves ___ food .'"},
}


def add_arguments(parser: ArgumentParser) -> None:
    controls = parser.add_argument_group("controls")
    for name, options in CONTROL_FLAGS.items():
        controls.add_argument(f"--{name}", **options)
    controls.add_argument("--batch", metavar="FILE", help='JSON Lines of controls, such as {"length": 7}')
    add_model(parser)
    parser.add_argument("-n", type=int, default=1, help="samples, for each line of a batch (default 1)")
    parser.add_argument("--seed", type=int, help="default: a new one, which is reported")
    parser.add_argument("--steps", type=int, help="1 to 500 (default: the model's)")
    parser.add_argument("--temperature", type=float, help="0 to 3 (default: the model's)")
    parser.add_argument("--candidates", type=int, help="keep the best of this many; 1 for no selection (default 8)")
    parser.add_argument("--trace", action="store_true", help="show the trajectory too")
    parser.add_argument("--json", action="store_true", help="print a line of JSON a sample")
    add_device(parser)


def _as_json(sample: softmask.Sample, target: int, trace: bool) -> str:
    line = {"text": sample.text, "tokens": sample.tokens, "target": target, "seed": sample.seed}
    if trace:
        line["trajectory"] = [{"t": frame.t, "tokens": frame.tokens} for frame in sample.trajectory]
    return json.dumps(line)


def _as_text(sample: softmask.Sample, trace: bool) -> str:
    if not trace:
        return sample.text
    rows = [f"t = {frame.t:>3}  {masked_text(frame)}" for frame in key_frames(sample.trajectory)]
    return "\n".join([*rows, sample.text, ""])


def run(arguments: Namespace) -> None:
    flags = {name: getattr(arguments, name) for name in CONTROL_FLAGS}
    lines = {0: {}} if arguments.batch is None else read_batch(arguments.batch)
    numbers = list(lines)
    model = softmask.load(arguments.model, arguments.device)
    settings = {name: getattr(arguments, name) for name in ("n", "seed", "steps", "temperature", "candidates")}
    try:
        results = model.generate_batch([flags | line for line in lines.values()], **settings)
    except softmask.TargetError as error:
        place = "" if arguments.batch is None else f"{arguments.batch}, line {numbers[error.target] + 1}: "
        raise softmask.InputError(place + error.cause) from error

    told: set[str] = set()
    for target, sample in results:
        for note in (*sample.notes, *([f"Seed {sample.seed}."] if arguments.seed is None else [])):
            if note not in told:
                told.add(note)
                print(note, file=sys.stderr)
        print(
            _as_json(sample, numbers[target], arguments.trace) if arguments.json else _as_text(sample, arguments.trace)
        )
