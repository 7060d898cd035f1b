"""What the inspector asks of the server: a fork, a forbidden word, or the reasons for a word."""

from collections.abc import Callable

from softmask import InputError, Sample
from softmask_app import futures
from softmask_app.player import data
from softmask_app.player.calls import answering
from softmask_app.player.held import sample_in
from softmask_app.player.why import explanation
from softmask_app.runs import Runner


def _run_of(asked: data.Json) -> Sample:
    """Return the run whose word the visitor chose: the shown sample, or the earlier future in the lane below it."""
    sample = sample_in(asked["held"])
    run = futures.earlier_future(sample) if asked["lane"] else sample
    if not run:
        raise InputError("That lane is only there to compare with. Choose a word of the first one.")
    return run


def reaching_functions(runner: Runner, shown: Callable[[Sample, str | None], data.Json]) -> list[Callable[..., object]]:
    """Return the server functions. `shown` turns a new sample and its link into what the stage shows."""

    @answering
    def fork(asked: data.Json) -> data.Json:
        forked = runner.fork(_run_of(asked), asked["step"], asked["position"], asked["word"])
        return shown(forked, runner.link_to(forked))

    @answering
    def forbid(asked: data.Json) -> data.Json:
        rewritten = runner.forbid(_run_of(asked), asked["word"])
        return shown(rewritten, runner.link_to(rewritten))

    @answering
    def why(asked: data.Json) -> data.Json:
        run = _run_of(asked)
        return explanation(runner.why(run, asked["step"], asked["position"]), run)

    return [fork, forbid, why]
