"""The one parser of `template` and `complete`. A blank stands for exactly one token, and a gap for one or more."""

import re
from collections.abc import Container, Sequence

import regex

from softmask.support.errors import InputError, shown
from softmask.text.retyping import Layout, blanked
from softmask.text.spacing import clinging
from softmask.text.tokens import Token, as_token, rejoined, typed_tokens

# Text that was copied from Markdown has a backslash before each underscore.
_UNDERSCORES = r"(?:\\_){3,}|[_＿]{3,}|(?<!\w)_+(?!\w)"
# The masks of other models, such as BERT's [MASK], RoBERTa's <mask> and LLaDA's <|mdm_mask|>.
_MASK = r"(?i:\[ ?(?:mask|blank)_?\d* ?\]|< ?(?:mask|blank)_?\d* ?>|<\|(?:mdm_)?mask\|>)"
# The marks for a missing span: T5's, GLM's, and an editor's […].
_SENTINEL = r"(?i:<extra_id_\d+>|\[[gs]mask\]|\[(?:\.{3}|…)\])"
_ELLIPSIS = "|".join(
    [
        # Of four dots after a word, the first is a full stop: "home...." and "home. . . ." keep theirs.
        r"(?<=[^\s.]\.)(?:\.{3}|(?: \.){3})(?!\.)",
        r"\.{5,}",
        r"(?!(?<=[^\s.])(?:\.{4}|\.(?: \.){3}))(?:\.{3}|\. \. \.)",
        "…+",
    ]
)
BLANK = f"{_MASK}|{_SENTINEL}|{_UNDERSCORES}"
GAP = f"{_SENTINEL}|{_ELLIPSIS}"
# A mask may follow a word closely, since to RoBERTa it brings its own space.
_PART_OF_A_WORD = regex.compile(rf"\p{{Cased}}+_{{3,}}\p{{Cased}}*|(?:_{{3,}}|{_MASK})\p{{Cased}}+")


def _cut(token: Token, stand_in: str) -> list[Token]:
    """Cut out each stand-in that the tokenizer left joined to something else, as in ___% or ___:30."""
    parts = re.split(f"({stand_in})", token.typed)
    if len(parts) == 1:
        return [token]
    pieces = [piece for part in parts for piece in typed_tokens(part)]
    pieces[0] = pieces[0].spaced(before=token.before)
    pieces[-1] = pieces[-1].spaced(after=token.after)
    return pieces


def _read_part(text: str, name: str, known: Container[str]) -> Layout:
    """Return the tokens of a text that has no gap, with None for each blank."""
    if part := _PART_OF_A_WORD.search(text):
        raise InputError(f"{name} has a blank inside {shown(part[0])}. A blank is a whole token: put spaces around it.")

    # A blank is tokenised as a word would be, so that "___-friendly" and "£___." split as usual.
    stand_in = "blank"
    while stand_in in text:
        stand_in += "x"
    rough = typed_tokens(re.sub(BLANK, stand_in, text))
    pieces: Sequence[str] = [piece for token in rough for piece in _cut(token, stand_in)]
    tokens = rejoined(pieces, known.__contains__)
    return blanked(tokens, {at for at, token in enumerate(tokens) if as_token(token).typed == stand_in})


def _is_unusual(space: str) -> bool:
    """Tell whether some white space is anything but nothing or one space, as a line break is."""
    return space not in ("", " ")


def _beside_gaps(part: Layout, follows_gap: bool, precedes_gap: bool) -> None:
    """Mend the spacing at the ends of a part, since people type an ellipsis close to anything, or apart from a stop."""
    clings = clinging([slot or "word" for slot in part])
    if precedes_gap and isinstance(last := part[-1], Token) and not last.after and not clings[-1].right:
        part[-1] = last.spaced(after=" ")
    if follows_gap and isinstance(first := part[0], Token):
        next_is_word = len(part) > 1 and not first.after and (part[1] or "word")[0].isalnum()
        is_closing_quote = first in ("'", '"') and not next_is_word
        if first == "." and first.before == " " and not next_is_word:
            part[0] = first.spaced(before="")
        elif not first.before and not clings[0].left and not is_closing_quote:
            part[0] = first.spaced(before=" ")


def read_parts(text: str, name: str, known: Container[str] = (), gaps: bool = True) -> list[Layout]:
    """Return the tokens that stand before, between and after the gaps of `text`, with None for each blank.

    Without `gaps` there is only one part, in which an ellipsis is punctuation. `name` is what an error calls the text,
    and `known` has the words of the model's corpus.
    """
    pieces = re.split(GAP, text) if gaps else [text]
    parts = []
    for number, piece in enumerate(pieces):
        part = _read_part(piece, name, known)
        follows_gap = number > 0
        precedes_gap = number < len(pieces) - 1
        if part:
            _beside_gaps(part, follows_gap, precedes_gap)

        # No word remembers the space between a gap and a blank, or between two gaps.
        leading = piece[: len(piece) - len(piece.lstrip())]
        trailing = piece[len(piece.rstrip()) :]
        if follows_gap and part[:1] == [None] and _is_unusual(leading):
            part.breaks[0] = leading
        if precedes_gap and (part[-1:] == [None] or (follows_gap and not part)) and _is_unusual(trailing):
            part.breaks[len(part)] = trailing
        parts.append(part)
    return parts
