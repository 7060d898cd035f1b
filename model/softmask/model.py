"""A loaded model, and generating from it."""

import copy
import secrets
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np

from softmask.controls import Outline, outline_of
from softmask.devices import choose_device, describe_device
from softmask.diffusion.forward import Corruption, corrupt_sentence
from softmask.diffusion.recording import Recording, Start, record
from softmask.diffusion.sampler import SamplerSettings
from softmask.diffusion.schedule import NOISES
from softmask.errors import MAX_SEED, InputError, TargetError, number, one_of, shown, whole_number
from softmask.storage import DEFAULT_MODEL, StoredModel, find_model, read_model
from softmask.text.tokens import MAX_TOKENS, detokenize, sentence_tokens
from softmask.trajectory import Sample

MAX_SAMPLES, MAX_CANDIDATES, MAX_TEMPERATURE = 10_000, 64, 3
# Sentences are sorted by length within a round, so that its batches need little padding.
_ROUND, _BATCH_TOKENS, _PADDING_TOKENS = 256, 600, 60
_CANDIDATES = 8
_RARE_LENGTH = 1 / 2000


def load(model: str | Path = DEFAULT_MODEL, device: str = "auto") -> "Model":
    """Load a shipped model by name, or a folder that `train` made."""
    target = choose_device(device)
    folder = find_model(model)
    stored = read_model(folder)
    stored.diffusion.to(target)
    if stored.proofreader:
        stored.proofreader.to(target)
    return Model(folder.resolve().name, stored)


def _similar_lengths(lengths: list[int]) -> Iterator[list[int]]:
    """Batches of indices. A new one starts where padding would cost more than another pass of the network."""
    batch: list[int] = []
    for index in sorted(range(len(lengths)), key=lengths.__getitem__):
        padding = sum(lengths[index] - lengths[other] for other in batch)
        if padding > _PADDING_TOKENS or (len(batch) + 1) * lengths[index] > _BATCH_TOKENS:
            yield batch
            batch = []
        batch.append(index)
    yield batch


class Model:
    """Made by `load`. It keeps no state between calls, so threads may share it."""

    def __init__(self, name: str, stored: StoredModel) -> None:
        self.name = name
        self._stored = stored
        self._lengths = {n: count for n, count in stored.statistics.lengths.items() if n <= MAX_TOKENS}

    @property
    def device(self) -> str:
        """Where the model runs, in words."""
        return describe_device(self._stored.diffusion.device)

    @property
    def parameters(self) -> int:
        """The size of the denoiser."""
        return sum(parameter.numel() for parameter in self._stored.diffusion.parameters())

    @property
    def default_steps(self) -> int:
        return self._stored.sampler.steps

    @property
    def default_temperature(self) -> float:
        return self._stored.sampler.temperature

    @property
    def default_candidates(self) -> int:
        return _CANDIDATES if self._stored.proofreader else 1

    @property
    def training(self) -> dict[str, Any]:
        """The command, data, seed and budget that made the weights."""
        return copy.deepcopy(self._stored.training)

    def generate(
        self,
        n: int = 1,
        *,
        seed: int | None = None,
        steps: int | None = None,
        temperature: float | None = None,
        candidates: int | None = None,
        **controls: object,
    ) -> list[Sample]:
        """Generate `n` sentences. The controls are `length=7` and `template="The ___ serves ___ food ."`.

        Without a seed, a new one is drawn and kept in each sample. Without a length, one is drawn from
        the corpus. Each sample is the proofreader's choice among `candidates` runs; 1 means no selection.
        """
        settings = self._settings(steps, temperature)
        return [sample for _, sample in self._run([outline_of(controls)], n, seed, settings, candidates)]

    def generate_batch(
        self,
        targets: Sequence[Mapping[str, object]],
        n: int = 1,
        *,
        seed: int | None = None,
        steps: int | None = None,
        temperature: float | None = None,
        candidates: int | None = None,
    ) -> Iterator[tuple[int, Sample]]:
        """Yield (index of the target, sample), `n` for each mapping of controls. All are checked first."""
        outlines = []
        for index, controls in enumerate(targets):
            try:
                outlines.append(outline_of(controls))
            except InputError as error:
                raise TargetError(index, str(error)) from error
        return self._run(outlines, n, seed, self._settings(steps, temperature), candidates)

    def corrupt(self, text: str, noise: str = "soft-mask", seed: int = 0) -> Corruption:
        """Run the forward process on this model's embeddings of `text`. A seed fixes ε for every noise."""
        tokens, schedule = sentence_tokens(text), NOISES[one_of("The noise", noise, NOISES)]
        random = np.random.default_rng(whole_number("The seed", seed, 0, MAX_SEED))
        return corrupt_sentence(self._stored.diffusion, self._stored.vocabulary, tokens, schedule, random)

    def _settings(self, steps: int | None, temperature: float | None) -> SamplerSettings:
        settings = self._stored.sampler
        if steps is not None:
            horizon = self._stored.diffusion.schedule.horizon
            settings = replace(settings, steps=whole_number("Steps", steps, 1, horizon))
        if temperature is not None:
            settings = replace(settings, temperature=number("The temperature", temperature, 0, MAX_TEMPERATURE))
        return settings

    def _run(
        self, outlines: list[Outline], n: int, seed: int | None, settings: SamplerSettings, candidates: int | None
    ) -> Iterator[tuple[int, Sample]]:
        n = whole_number("The number of samples", n, 1, MAX_SAMPLES)
        candidates = self.default_candidates if candidates is None else candidates
        candidates = whole_number("The number of candidates", candidates, 1, MAX_CANDIDATES)
        if candidates > 1 and not self._stored.proofreader:
            raise InputError(
                f"{self.name} has no proofreader to choose among candidates, as its training is unfinished. "
                "Use 1 candidate, or finish with `softmask train --resume`."
            )
        seed = secrets.randbelow(10**6) if seed is None else whole_number("The seed", seed, 0, MAX_SEED)

        def rounds() -> Iterator[tuple[int, Sample]]:
            wanted = ((target, index) for target in range(len(outlines)) for index in range(n))
            while some := list(islice(wanted, _ROUND // candidates)):
                starts = [
                    start
                    for target, index in some
                    for start in self._starts(outlines[target], (seed, target, index), candidates)
                ]
                recordings = iter(self._record(starts, settings))
                for target, _ in some:
                    rivals = [self._sample(recording, seed) for recording in islice(recordings, candidates)]
                    yield target, self._choose(rivals)

        return rounds()

    def _choose(self, rivals: list[Sample]) -> Sample:
        if len(rivals) == 1 or not self._stored.proofreader:
            return rivals[0]
        return rivals[self._stored.proofreader.best([self._stored.vocabulary.encode(s.tokens) for s in rivals])]

    def _starts(self, outline: Outline, key: tuple[int, ...], candidates: int) -> list[Start]:
        """The candidates of one sample. They share a length, and depend on `key` alone."""
        chooser, *randoms = np.random.default_rng(key).spawn(1 + candidates)
        counts = np.array(list(self._lengths.values()))
        length = outline.length or int(chooser.choice(list(self._lengths), p=counts / counts.sum()))
        return [Start(length, outline.words, random) for random in randoms]

    def _record(self, starts: list[Start], settings: SamplerSettings) -> list[Recording]:
        done: dict[int, Recording] = {}
        for batch in _similar_lengths([start.length for start in starts]):
            recordings = record(self._stored.diffusion, self._stored.vocabulary, [starts[i] for i in batch], settings)
            done.update(zip(batch, recordings, strict=True))
        return [done[index] for index in range(len(starts))]

    def _sample(self, recording: Recording, seed: int) -> Sample:
        tokens = [str(token) for token in recording[-1].tokens]
        notes = []
        if unknown := dict.fromkeys(word for word in recording.given.values() if word not in self._stored.vocabulary):
            notes.append(
                f"The model doesn't know {', '.join(map(shown, unknown))}. Such a word stays as typed, but the "
                "model sees only that some rare word stands there."
            )
        seen = self._lengths.get(len(tokens), 0)
        if seen < _RARE_LENGTH * self._stored.statistics.texts:
            notes.append(f"Texts of length {len(tokens)} are rare in the corpus ({seen} in all): expect rough results.")
        given = [position in recording.given for position in range(len(tokens))]
        return Sample(detokenize(tokens), tokens, given, seed, tuple(notes), recording)
