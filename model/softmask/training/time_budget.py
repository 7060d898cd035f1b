"""Estimating how long a run will take by timing its parts, and how many steps fit into a given time."""

import math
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
# The proofreader gets this share of a trial's time, and the denoiser the rest.
_PROOFREADER_SHARE = 0.1
# A dev check of the classifiers costs about as much as this many of their steps.
_STEPS_A_CHECK = 2


@dataclass(frozen=True)
class Costs:
    """How many networks a run trains, and how many seconds each part of the work takes."""

    denoisers: int
    step: float  # One step of a denoiser.
    check: float  # One of its dev checks.
    proofreader_step: float
    steerings: int = 0  # How many denoisers get steering.
    lengths: tuple[int, ...] = ()  # The length of each text that may be labelled, in the order of labelling.
    label: float = 0  # Labelling one text.
    steering_setup: float = 0
    steering_step: tuple[float, float] = (0, 0)  # A step on one text, and a step on a full batch.
    sharpening_step: tuple[float, float] = (0, 0)
    slowdown: float = 1  # How many times as long as in its trial the work proves to take.

    def fitting(self, steps: int) -> float:
        """Return the seconds that so many steps of one denoiser take, with their dev checks."""
        checks = math.ceil(steps / steps_between_checks(steps))
        return steps * self.step + checks * self.check

    def _steering(self, denoiser_steps: int) -> float:
        """Return the seconds that labelling and all the steering take, in a run of so many steps."""
        steps = classifier_steps(denoiser_steps)
        lengths = self.lengths[: texts_to_label(denoiser_steps)]
        # Batches of one length are seldom full where the texts are few.
        fill = Batches(([0] * length for length in lengths), BATCH_TOKENS, 0).mean_tokens / BATCH_TOKENS

        def at_that_fill(one_text: float, full_batch: float) -> float:
            return one_text + fill * (full_batch - one_text)

        checks = steps / steps_between_checks(steps)
        training = (steps + _STEPS_A_CHECK * checks) * at_that_fill(*self.steering_step)
        sharpening = sharpening_steps(steps) * at_that_fill(*self.sharpening_step)
        return self.steerings * (training + sharpening + self.steering_setup) + len(lengths) * self.label

    def seconds(self, steps: int) -> float:
        """Return the seconds that the whole run takes, if each denoiser takes so many steps."""
        total = self.denoisers * (self.fitting(steps) + proofreader_steps(steps) * self.proofreader_step)
        if self.steerings:
            total += self._steering(steps)
        return total * self.slowdown

    def steps_within(self, seconds: float) -> int:
        """Return the most steps with which the whole run takes no more than `seconds`, but at least 1."""
        return max(1, bisect_right(range(1, MAX_STEPS), seconds, key=self.seconds))


def timed(work: Callable[[], object]) -> float:
    """Do some work, and return the seconds that it took."""
    began = time.perf_counter()
    work()
    return time.perf_counter() - began


def step_seconds(
    trainer: Trainer, seconds: float, group: ProcessGroup = ONE_PROCESS, tokens: float | None = None
) -> float:
    """Return the mean time of a trainer's step on a typical batch, measured over about `seconds`."""
    # As the first step of a very long run, it has a rate of next to nothing.
    step = partial(trainer.step, 0, MAX_STEPS, trainer.batches.typical(tokens))
    step()  # This one warms up, and doesn't count.
    times = [timed(step)]
    while group.broadcast(lambda: sum(times) < seconds):
        times.append(timed(step))
    return sum(times) / len(times)


def denoiser_costs(spare: DenoiserRun, denoisers: int, seconds: float, group: ProcessGroup) -> Costs:
    """Return the costs of training `denoisers`, from timing a `spare` one for about `seconds` and one dev check."""
    step = step_seconds(spare.trainer, (1 - _PROOFREADER_SHARE) * seconds, group)

    def the_rest() -> Costs:
        proofreader = proofreader_trainer(spare.model, spare.trainer.batches, 0)
        check = timed(spare.dev_loss) + timed(spare.samples)
        return Costs(denoisers, step, check, step_seconds(proofreader, _PROOFREADER_SHARE * seconds))

    return group.broadcast(the_rest)


def with_classifiers(
    costs: Costs, spare: DenoiserRun, corpus: Corpus, analyser: Analyser, steerings: int, seconds: float
) -> Costs:
    """Return `costs` with those of the steering added, from labelling a few texts and training on them."""
    # 1. Time the labelling.
    order = labelling_order(corpus)
    numbers = order[:_TRIAL_TEXTS]
    texts = [corpus.texts[number] for number in numbers]
    analyser.analyse("Ready")  # This loads the tagger and the parser, which mustn't count.
    began = time.perf_counter()
    analyses = map(Analysis, texts, analyser.tags(texts), analyser.trees(texts))
    label = (time.perf_counter() - began) / len(texts)

    # 2. Time the making of the networks.
    spare.model.diffusion.requires_grad_(False).eval()
    began = time.perf_counter()
    labels = Labels({"file": corpus.name}, dict(zip(numbers, analyses, strict=True)))
    run = SteeringRun(spare.model, corpus, labels, 0, spare.model.diffusion.device)
    setup = time.perf_counter() - began

    # 3. Time their steps.
    def smallest_and_full(trainer: Trainer) -> tuple[float, float]:
        return step_seconds(trainer, 0, tokens=1), step_seconds(trainer, seconds / 4, tokens=BATCH_TOKENS)

    return replace(
        costs,
        steerings=steerings,
        lengths=tuple(len(corpus.texts[number]) for number in order[: texts_to_label(MAX_STEPS)]),
        label=label,
        steering_setup=setup,
        steering_step=smallest_and_full(run.trainer),
        sharpening_step=smallest_and_full(run.sharpener()),
    )
