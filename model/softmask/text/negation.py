"""Telling whether a clause affirms a phrase or denies it, by a few rules that also know when they can't tell."""

import re
from collections.abc import Sequence
from enum import Enum

CLAUSE_ENDS = {".", "!", "?", ",", ";", "but", "and", "however", "although", "though", "yet", "with", "while"}
_SCOPE_ENDS = CLAUSE_ENDS | {"which", "that", "where", "because", "called", "named"}
_NEGATOR = re.compile(
    r"\b(not|n't|nt|non|never|no|none|nor|neither|cannot|without|unsuitable|hardly|lacks?|except|stopped"
    r"|far from|instead of|rather than)\b"
)
# These look like denials, and are none.
_IDIOM = re.compile(
    r"\b(not|n't|never|cannot) (only|just|forget|hesitate|go wrong|(to )?(be )?(miss(ed)?|beat(en)?)"
    r"|(too |very )?far( from)?)\b|\bno (further|doubt|wonder)\b|\bwhy not\b"
)
# What may stand between a negator and the phrase that it denies: "does not *usually serve any* Japanese food".
_BRIDGE = (
    r"( (-|an?|the|any|your|very|so|too|most|longer|at|all|in|inside|within|on|by|of|for|to|as|be|been|being|really"
    r"|\w+ly(?<!family)(?<!friendly)|ha(s|ve|ving)|(serv|provid|locat|situat|bas|welcom|rat|pric|tak)(e|es|ed|ing)"
    r"|(offer|sell|allow|accept|permit|cater|consider|recommend|suit|cost|do|bring|want)(s|ed|ing)?|found|known"
    r"|suitable|appropriate|good|great|ideal|friendly|open|place|one|young|best|their))*"
)
# A negator is spent on the first of these: "a non *family friendly* Japanese pub".
_QUALITY = (
    r" ((family|families|kids?|child|children)( -)?( friendly| oriented| orientated)?"
    r"|cheap|expensive|pricey|(high|low|well)\w*( -)?( rated| priced)?)"
)
_DENIED_AFTER = re.compile(
    r"( -)? (unfriendly|free)\b| : no\b"
    r"|( food| cuisine| dishes)?( are| is)? (not|n't|never) (welcom|allow|permit|accept|served|sold|offered|available)"
)


class Polarity(Enum):
    """What a text says of a phrase."""

    AFFIRMED = 0
    DENIED = 1
    UNTOLD = 2  # The rules can't tell.


def clause_before(words: Sequence[str], position: int) -> str:
    """Return the words from the start of a clause up to `position`, as one text."""
    start = max((at + 1 for at in range(position) if words[at] in _SCOPE_ENDS), default=0)
    return " ".join(words[start:position])


def negator_before(words: Sequence[str], position: int) -> int:
    """Return the position of the nearest negator before `position` in its clause, or `position` if there is none."""
    before = clause_before(words, position)
    return position - min((len(before[found.start() :].split()) for found in _NEGATOR.finditer(before)), default=0)


def polarity(words: Sequence[str], place: range) -> Polarity:
    """Tell whether some `words`, in lower case, affirm or deny the phrase at `place`.

    The nearest negator before it in its clause decides.
    """
    before = _IDIOM.sub("", clause_before(words, place.start))
    if _DENIED_AFTER.match("".join(f" {word}" for word in words[place.stop :])):
        return Polarity.DENIED
    if not (negators := list(_NEGATOR.finditer(before))):
        return Polarity.AFFIRMED
    *earlier, last = negators
    between = before[last.end() :].removeprefix("-").rstrip()
    if re.match(rf"{_BRIDGE}{_QUALITY}\b", between) and "or" not in between.split():
        return Polarity.AFFIRMED
    # Two negators may cancel, as in "isn't complete without".
    sure = re.fullmatch(rf"{_BRIDGE}(( \S+){{1,3}} or{_BRIDGE})?", between) and (not earlier or last[0] == "nor")
    return Polarity.DENIED if sure else Polarity.UNTOLD
