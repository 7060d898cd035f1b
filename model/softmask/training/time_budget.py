"""How long a run will take, from timing its parts on this machine, and how many steps fit into a given time."""

import time
from bisect import bisect_right
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial

from softmask.syntax.analyser import Analyser, Analysis
from softmask.text.corpus.reader import Corpus
from softmask.training.add_classifiers import classifier_steps, texts_to_label
from softmask.training.batches import Batches
from softmask.training.denoiser_run import DenoiserRun
from softmask.training.distributed import ONE_PROCESS, ProcessGroup
from softmask.training.fit import steps_between_checks
from softmask.training.labelling import Labels, labelling_order
from softmask.training.proofreader_run import proofreader_steps, proofreader_trainer
from softmask.training.run_options import MAX_STEPS
from softmask.training.steering_run import BATCH_TOKENS, SteeringRun, sharpening_steps
from softmask.training.trainer import Trainer

_TRIAL_TEXTS = 40


@dataclass(frozen=True)
class Costs:
    """The seconds that one of each thing takes, and how many denoisers and sets of classifiers there are to train."""

    denoisers: int
    step: float
    check: float
    proofreader_step: float
    steerings: int = 0
    # The length of each text that may be labelled, in that order.
    lengths: tuple[int, ...] = ()
    label: float = 0
    steering_setup: float = 0
    # On one text, and on a full batch.
    steering_step: tuple[float, float] = (0, 0)
    sharpening_step: tuple[float, float] = (0, 0)
    # How much longer than its trial the run proves to take.
    slowdown: float = 1

    def fitting(self, steps: int) -> float:
        return steps * self.step + -(-steps // steps_between_checks(steps)) * self.check

    def seconds(self, steps: int) -> float:
        total = self.denoisers * (self.fitting(steps) + proofreader_steps(steps) * self.proofreader_step)
        if self.steerings:
            own, lengths = classifier_steps(steps), self.lengths[: texts_to_label(steps)]
            # Batches of one length are seldom full where the texts are few.
            fill = Batches(([0] * length for length in lengths), BATCH_TOKENS, 0).mean_tokens / BATCH_TOKENS
            step, sharpening = (one + fill * (full - one) for one, full in (self.steering_step, self.sharpening_step))
            # A dev check of theirs costs about two steps.
            training = (own + 2 * own / steps_between_checks(own)) * step
            training += sharpening_steps(own) * sharpening + self.steering_setup
            total += self.steerings * training + len(lengths) * self.label
        return total * self.slowdown

    def steps_within(self, seconds: float) -> int:
        return max(1, bisect_right(range(1, MAX_STEPS), seconds, key=self.seconds))


def timed(work: Callable[[], object]) -> float:
    began = time.perf_counter()
    work()
    return time.perf_counter() - began


def step_seconds(
    trainer: Trainer, seconds: float, group: ProcessGroup = ONE_PROCESS, tokens: float | None = None
) -> float:
    """The first step warms up, and doesn't count. The rate is next to nothing, as in a long run's first step."""
    step = partial(trainer.step, 0, MAX_STEPS, trainer.batches.typical(tokens))
    step()
    times = [timed(step)]
    while group.broadcast(lambda: sum(times) < seconds):
        times.append(timed(step))
    return sum(times) / len(times)


def denoiser_costs(spare: DenoiserRun, denoisers: int, seconds: float, group: ProcessGroup) -> Costs:
    """Time a run that is then thrown away, for about `seconds` and one dev check."""
    step = step_seconds(spare.trainer, 0.9 * seconds, group)

    def the_rest() -> Costs:
        proofreader = proofreader_trainer(spare.model, spare.trainer.batches, 0)
        check = timed(spare.dev_loss) + timed(spare.samples)
        return Costs(denoisers, step, check, step_seconds(proofreader, 0.1 * seconds))

    return group.broadcast(the_rest)


def with_classifiers(
    costs: Costs, spare: DenoiserRun, corpus: Corpus, analyser: Analyser, steerings: int, seconds: float
) -> Costs:
    """Label a few texts, and time the classifiers on them."""
    order = labelling_order(corpus)
    numbers = order[:_TRIAL_TEXTS]
    texts = [corpus.texts[number] for number in numbers]
    analyser.analyse("Ready")
    began = time.perf_counter()
    analyses = map(Analysis, texts, analyser.tags(texts), analyser.trees(texts))
    label = (time.perf_counter() - began) / len(texts)
    spare.model.diffusion.requires_grad_(False).eval()
    began = time.perf_counter()
    labels = Labels({"file": corpus.name}, dict(zip(numbers, analyses, strict=True)))
    run = SteeringRun(spare.model, corpus, labels, 0, spare.model.diffusion.device)
    setup = time.perf_counter() - began
    step, sharpening = (
        (step_seconds(trainer, 0, tokens=1), step_seconds(trainer, seconds / 4, tokens=BATCH_TOKENS))
        for trainer in (run.trainer, run.sharpener())
    )
    lengths = tuple(len(corpus.texts[number]) for number in order[: texts_to_label(MAX_STEPS)])
    costs = replace(costs, steerings=steerings, lengths=lengths, label=label, steering_setup=setup)
    return replace(costs, steering_step=step, sharpening_step=sharpening)
