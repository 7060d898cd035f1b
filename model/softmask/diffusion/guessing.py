"""One step of the network on a noised sentence: the guess that sampling draws from, and that training scores."""

import torch

from softmask.base.devices import send
from softmask.diffusion.forward import Corruption
from softmask.diffusion.process import Diffusion
from softmask.diffusion.recording import TOP
from softmask.diffusion.schedule import corrupt
from softmask.samples.sample import Candidate, Frame

# Of the forward process's 101 frames, so that there are 21.
_EVERY = 5


@torch.inference_mode()
def guesses(model: Diffusion, run: Corruption) -> list[Frame]:
    """Some of the run's frames, with the network's `candidates` and its `confidence` in each true word.

    A word outside the vocabulary can't be guessed, and has no confidence. It is given while it shows, and then noise.
    """
    frames, vocabulary = run.trajectory[::_EVERY], model.vocabulary
    prompt = model.denoiser.encode([[word if word in run.unknown else None for word in one.tokens] for one in frames])
    levels = [[0.0 if one.word in run.unknown else one.signal for one in frame.positions] for frame in frames]
    signal = send(torch.tensor(levels), model.device).masked_fill(prompt.given, 1.0)
    clean, noise = (send(torch.from_numpy(array), model.device) for array in (run.embeddings, run.noise))
    t = send(torch.tensor([float(frame.t) for frame in frames]), model.device)
    logits = model(corrupt(clean, signal, noise), t, signal, prompt).logits

    probabilities = logits.softmax(-1).cpu()
    true = probabilities[:, range(len(run.tokens)), vocabulary.read(run.tokens)]
    top = probabilities.index_fill(-1, model.barred.cpu(), 0).topk(min(TOP, len(vocabulary) - 1))
    guessed = []
    for frame, *rows in zip(frames, true.tolist(), top.indices.tolist(), top.values.tolist(), strict=True):
        positions = (
            position._replace(
                confidence=None if position.word in run.unknown else chance,
                candidates=tuple(map(Candidate, (vocabulary.words[index] for index in indices), chances)),
            )
            for position, chance, indices, chances in zip(frame.positions, *rows, strict=True)
        )
        guessed.append(Frame(frame.t, tuple(positions)))
    return guessed
