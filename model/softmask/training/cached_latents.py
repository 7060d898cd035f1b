"""An encoder's latents for every training text are made once, and kept in the user's cache."""

import hashlib
import math
import time
from pathlib import Path

import numpy as np
import torch
from filelock import FileLock
from torch import Tensor
from torch.nn import functional

from softmask.core.denoiser import Denoiser
from softmask.diffusion.model import Diffusion
from softmask.diffusion.readouts import FrozenHead, LearnedRounding
from softmask.support.devices import send
from softmask.support.errors import InputError
from softmask.support.files import cache_folder
from softmask.support.progress import Progress, Report, news
from softmask.text.vocabulary import Vocabulary
from softmask.training.batches import Batches
from softmask.training.encoder import Encoder

_CHUNK_TOKENS = 2000
_BYTES_A_NUMBER = 2  # The cache holds float16.


def _tie_breaks(alike: Tensor, counts: Tensor) -> Tensor:
    """Return biases (words) by which words that the head can't tell apart share their probability as in the corpus.

    `alike` (words) numbers the groups of such words, and `counts` (words) says how often each word occurs.
    """
    group_size = alike.bincount()[alike]
    group_count = alike.bincount(counts)[alike]
    return (counts * group_size / group_count).log().float()


class Encodings:
    """An encoder's latents for the training texts, with the mean latent of each word.

    `table` (token, size) has a row for each token of `chunks`, which are arrays of ids (text, position). The latents
    are centred on the corpus's mean and scaled to the embeddings' length, so that noise hides them as it does learned
    ones. `explained` is the share of their variance that the words' means account for.
    """

    def __init__(self, encoder: Encoder, chunks: list[np.ndarray], table: np.ndarray, words: int) -> None:
        self._table = table
        self.size = encoder.size

        # 1. Note the row at which each text starts, and add up the latents of each word.
        self._starts: dict[bytes, int] = {}
        sums = torch.zeros(words, self.size).double()
        counts = torch.zeros(words)
        squares = 0.0
        tokens = 0
        for chunk in chunks:
            for row, text in enumerate(chunk.astype(np.int64)):
                self._starts[text.tobytes()] = tokens + row * len(text)
            latents = torch.tensor(table[tokens : tokens + chunk.size]).double()  # (token, size)
            ids = torch.from_numpy(chunk).flatten().long()  # (token)
            sums.index_add_(0, ids, latents)
            counts += ids.bincount(minlength=words)
            squares += float(latents.square().sum())
            tokens += chunk.size

        # 2. Work out the means and the spread. A word that never occurs has a mean of 0.
        self._head = encoder.head | {"word_bias": encoder.head["word_bias"] + _tie_breaks(encoder.alike, counts + 1)}
        self._centre = (sums.sum(0) / tokens).float()  # (size)
        self._means = (sums / counts.clamp_min(1)[:, None]).float() - self._centre * counts.sign()[:, None]
        self._spread = (squares / tokens - float(self._centre.square().sum())) ** 0.5
        self.explained = float(self._means.square().sum(-1) @ counts) / tokens / self._spread**2

    @torch.no_grad()
    def furnish(self, denoiser: Denoiser) -> None:
        """Give a new denoiser the words' mean latents, and the weights of the head or the rounding that it has."""
        denoiser.get_parameter("directions").copy_(self._means)
        if isinstance(denoiser.readout, FrozenHead):
            stretch = torch.tensor(self._spread / denoiser.shape.embedding_length)
            denoiser.readout.load_state_dict(self._head | {"centre": self._centre, "stretch": stretch})
        if isinstance(denoiser.readout, LearnedRounding):
            denoiser.readout.words.weight.copy_(denoiser.embeddings())

    def latents(self, ids: Tensor, model: Diffusion) -> Tensor:
        """Return the latents (batch, position, size), on the model's device, of training texts `ids` on the CPU."""
        starts = np.array([self._starts[text.tobytes()] for text in ids.numpy()], np.int64)
        rows = send(torch.from_numpy(self._table[starts[:, None] + np.arange(ids.shape[1])]), model.device)
        centred = rows.float() - send(self._centre, model.device)
        return functional.normalize(centred, dim=-1) * float(model.denoiser.shape.embedding_length)


def _fill(path: Path, encoder: Encoder, chunks: list[np.ndarray], on_progress: Report) -> None:
    """Encode the chunks that the file at `path` lacks, and append them. Half a chunk at its end is done again."""
    ends = np.cumsum([0, *(_BYTES_A_NUMBER * encoder.size * chunk.size for chunk in chunks)])
    with path.open("ab") as file:
        first = int(np.searchsorted(ends, file.tell(), "right")) - 1
        began = time.perf_counter()
        file.truncate(ends[first])
        if first < len(chunks):
            on_progress(news(f"Encoding the texts, once, into {path} ({ends[-1] / 1e6:,.0f} MB).", first, len(chunks)))
        for done, chunk in enumerate(chunks[first:], start=1):
            file.write(encoder(chunk).half().numpy().tobytes())
            left = (time.perf_counter() - began) / done * (len(chunks) - first - done)
            on_progress(Progress(first + done, len(chunks), left, None))


def encode_corpus(
    name: str, vocabulary: Vocabulary, batches: Batches, device: torch.device, on_progress: Report
) -> Encodings:
    """Return the latents that the encoder `name` gives the training texts, and make any that the cache lacks."""
    encoder = Encoder(name, vocabulary, device)
    groups = [np.unique(group, axis=0) for group in batches.groups]
    chunks = [chunk for group in groups for chunk in np.array_split(group, math.ceil(group.size / _CHUNK_TOKENS))]
    texts = b"".join(repr(group.shape).encode() + group.tobytes() for group in groups)
    key = hashlib.sha256(encoder.checksum.encode() + texts)
    path = cache_folder("encodings-1") / f"{key.hexdigest()[:24]}.float16"
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with FileLock(path.with_suffix(".lock")):  # Runs that start together encode once.
            _fill(path, encoder, chunks, on_progress)
    except OSError as error:
        raise InputError(f"Can't write {path}: {error.strerror}. Free space, or set XDG_CACHE_HOME.") from error
    encodings = Encodings(encoder, chunks, np.memmap(path, np.float16, "r").reshape(-1, encoder.size), len(vocabulary))
    share = f"{encodings.explained:.0%}"
    on_progress(news(f"A word's mean encoding, which sampling uses, explains {share} of the variance."))
    return encodings
