"""Another sampler's run, such as LLaDA's or Dream's, from a small JSON form: a list of token lists with masks.

    {"model": "LLaDA", "mask": "<|mdm_mask|>", "steps": [["The", null, null], ["The", null, "."], ["The", "end", "."]]}

Only the steps are needed, and the list of them may stand alone.
"""

import unicodedata
from typing import Any

from softmask.core.schedule import Schedule
from softmask.samples.sample import Frame, Position, Sample
from softmask.support.errors import InputError, shown
from softmask.text.spacing import detokenize
from softmask.text.tokens import MAX_TEXT_TOKENS, Token

# Besides null, these stand for a mask unless the run names its own.
_MASKS = ("[MASK]", "<mask>", "<|mask|>", "<|mdm_mask|>")
_MOST_STEPS = 1001
_LONGEST_TOKEN = 200
# Tokenizers spell a space or a line break with these signs.
_SIGNS = str.maketrans("Ġ▁Ċ", "  \n")
_NOTE = "This run was made by another sampler. It tells which tokens showed at each step, and nothing else."


def _text(what: str, value: object) -> str:
    """Return a value if it is a short text without control characters, other than white space."""
    if not isinstance(value, str) or len(value) > _LONGEST_TOKEN:
        raise InputError(f"{what} must be a text of at most {_LONGEST_TOKEN} characters, not {shown(value)}.")
    for character in value:
        if unicodedata.category(character) in ("Cc", "Cs") and not character.isspace():
            raise InputError(f"{what} holds U+{ord(character):04X}, which is not text.")
    return value


def _rows(steps: Any, masks: tuple[str, ...]) -> list[list[str | None]]:
    """Return the steps with None for each mask, or say what is wrong with them."""
    if not isinstance(steps, list) or not 2 <= len(steps) <= _MOST_STEPS:
        raise InputError(f"it needs a list of 2 to {_MOST_STEPS:,} steps, not {shown(steps)}.")
    rows = []
    for number, step in enumerate(steps):
        if not isinstance(step, list) or not 1 <= len(step) <= MAX_TEXT_TOKENS:
            raise InputError(f"step {number} must be a list of 1 to {MAX_TEXT_TOKENS} tokens, not {shown(step)}.")
        if len(step) != len(steps[0]):
            raise InputError(f"step {number} has {len(step)} tokens, and step 0 has {len(steps[0])}. Pad with masks.")
        rows.append(
            [
                None if token is None or token in masks else _text(f"token {at} of step {number}", token)
                for at, token in enumerate(step)
            ]
        )
    if None in rows[-1]:
        raise InputError(f"its last step still has a mask, at position {rows[-1].index(None)}.")
    return rows


def _word(token: str, has_spaces: bool) -> str:
    """Return a token as it is shown. If the run's tokens carry their spaces, one without a space joins the last."""
    if not has_spaces and token.startswith("##") and token.strip("#"):
        return Token(" ".join(token[2:].split()) or "␣", before="")
    token = token.translate(_SIGNS) if has_spaces else token
    word = " ".join(token.split()) or ("↵" if "\n" in token else "␣")
    return Token(word, before=" " if token[:1] == " " else "") if has_spaces else word


def foreign_sample(run: Any) -> Sample:
    """Return a run in the small form as a sample. A token that shows at every step counts as given."""
    run = run if isinstance(run, dict) else {"steps": run}
    masks = (_text("its mask", run["mask"]),) if run.get("mask") is not None else _MASKS
    model = " ".join(_text("its model", run.get("model") or "another sampler").split())
    rows = _rows(run["steps"], masks)
    has_spaces = any(token[:1] in (" ", "Ġ", "▁") for row in rows for token in row if token)

    # The steps are spread over the player's usual times.
    last = len(rows) - 1
    horizon = max(Schedule().horizon, last)
    frames = []
    for number, row in enumerate(rows):
        positions = (Position(None, 0.0) if one is None else Position(_word(one, has_spaces), 1.0) for one in row)
        frames.append(Frame(horizon * (last - number) // last, tuple(positions)))

    tokens = [position.word or "" for position in frames[-1].positions]
    given = [len(set(column)) == 1 for column in zip(*rows, strict=True)]
    return Sample(detokenize(tokens), tokens, given, 0, (_NOTE,), frames, request={"model": model})
