"""The answer to "Why this word?", in plain words."""

import math

from softmask import Sample, Why
from softmask_app.player import data

# A visible word is listed if hiding it changes ln p by at least this much, which is about a tenth.
_LEAST_NATS = 0.1
_MOST_LISTED = 5
# What may add to a word's score while it is drawn, by its name in the library.
_CAUSES = {
    "steering": "Steering towards what you asked for",
    "guidance": "The run's own guidance function",
    "rarity": "A bonus for rarer words, which keeps the text from being dull,",
    "echo": "A penalty on words that the text already has",
    "revision": "A penalty on the word that stood here before, which lets the model change its mind,",
}
# Beyond this a factor says no more, and a file's numbers could overflow.
_MOST_NATS = math.log(10**6)


def _effect(cause: str, nats: float) -> str:
    factor = math.exp(min(abs(nats), _MOST_NATS))
    number = f"{factor:.1f}" if factor < 10 else f"{factor:,.0f}"
    return f"{_CAUSES.get(cause, cause)} {'multiplied' if nats > 0 else 'divided'} its weight in the draw by {number}."


def _remark(why: Why, listed: int) -> str:
    """Say what the list of visible words leaves unsaid."""
    showing = sum(word is not None for word in why.context)
    if not showing:
        return "No other word showed yet, so the model went by what it had learned about such texts."
    nearest = f" Only the {len(why.influences)} nearest words were tried." if len(why.influences) < showing else ""
    return ("" if listed else "Hiding any one of those words hardly changes that chance.") + nearest


def explanation(why: Why, sample: Sample) -> data.Json:
    """Return what `showWhy` in reaching.js draws. Each influence has the word's chance without it."""
    strong = [one for one in why.influences if abs(one.nats) >= _LEAST_NATS][:_MOST_LISTED]
    effects = [_effect(cause, nats) for cause, nats in why.added.items() if abs(nats) >= _LEAST_NATS]
    return {
        "word": why.word,
        "position": why.position,
        "t": sample.trajectory[why.step].t,
        "context": why.context,
        "chance": why.probability,
        "influences": [(one.position, one.word, min(1, why.probability * math.exp(-one.nats))) for one in strong],
        "remark": _remark(why, len(strong)),
        "effects": effects or ["Neither steering nor a correction made a notable difference to this word."],
    }
