"""Check a device: every model and control against the CPU, a seed twice, the app's handlers, and the speed."""

import sys
from argparse import ArgumentParser, Namespace
from collections import Counter

import softmask
from softmask_app.cli.options import add_device
from softmask_app.cli.terminal import printable


def _shipped() -> list[str]:
    return softmask.shipped_models()


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("--models", nargs="+", choices=_shipped(), metavar="NAME", help="default: all shipped ones")
    parser.add_argument("--quick", action="store_true", help="time nothing")
    add_device(parser)


def run(arguments: Namespace) -> None:
    from softmask_app.checkup import Checkup

    checkup, outcomes = Checkup(arguments.device), Counter[str]()
    print(f"Checking the {checkup.model('soft-mask').device}.", flush=True)
    for name, outcome, detail in checkup.findings(arguments.models or _shipped(), timed=not arguments.quick):
        outcomes[outcome] += 1
        print(printable(f"{outcome:8}{name}: {detail}"), flush=True)
    print(", ".join(f"{count} {outcome}" for outcome, count in outcomes.items()) + ".")
    if outcomes["FAILED"]:
        sys.exit(1)
