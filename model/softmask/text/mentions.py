"""Finding where a text gives a field's value: as whole words, in the field's role, and without a contradiction.

The rules for roles and paraphrases are those of E2E's fields. Any other field is matched by its words alone.
"""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import NamedTuple

from softmask.text.negation import CLAUSE_ENDS, Polarity, clause_before, negator_before, polarity
from softmask.text.tokens import lookup_form

_VENUES = ("name", "near")
_FAMILY = "familyFriendly"
_NEARBY = re.compile(
    r"\b(near|nearby|by|beside|besides|opposite|around|alongside|behind|outside|neighbou?r(s|ing)?"
    r"|(close|closest|next|adjacent|near|nearest|door|proximity) to|(far|away|across|distance|street|road|walk) from"
    r"|(north|south|east|west|vicinity|distance|area|proximity|outside) of)( the| a)?$"
)
_FAMILIES = re.compile(
    r"\b(?P<no>adults? (- )?(only|oriented|orientated)|(only|just) for adults|for adults)\b"
    r"|\b(family|families|kids?|child|children|childrens)\b(?!( -)? (run|owned|operated|managed|business|recipes?)\b)"
    r"(?P<friendly>( -)? (friendly|oriented|orientated))?"
)
# Without "friendly", a word for children says whether they are welcome only after or before one of these.
_INVITED = re.compile(
    r"\b(for|to|towards?|no|without|(welcom|tak|accommodat|invit)(e|es|ing)|(allow|accept|permit|bring)(s|ing)?)"
    r"( (the|your|a|all|whole|entire|young|small|any|both))*$"
)
_WELCOME = re.compile(
    r"( -)? (unfriendly|free|restaurant|pub|coffee|place|venue|establishment|dining|atmosphere|environment|setting)\b"
    r"|( (are|is|not|n't|never|also|always|very))* (welcom|allow|permit|accept)| : (yes|no)\b"
)
# Values of one level don't contradict each other. A level's first words count only beside a cue of the field.
_SCALES = {
    "priceRange": (
        re.compile(r"(pric|cost|expens|range|£).*"),
        [
            ("low lower", "cheap|cheaply|inexpensive|less than £20|under £20"),
            ("moderate moderately average mid medium", "£20-25"),
            ("high highly higher", "expensive|pricey|more than £30|over £30"),
        ],
    ),
    "customer rating": (
        re.compile(r"(rat(e|ing)|review|star|satisf|scor|recommend|approv|rank|feedback).*|customers?"),
        [
            ("low lowly poor poorly", "1 out of 5|one star|1 star|one out of five"),
            ("average averagely moderate moderately", "3 out of 5|three star|3 star|three out of five"),
            ("high highly excellent", "5 out of 5|five star|5 star|five out of five"),
        ],
    ),
}
# A cue counts up to this many words away. One before its word counts as further, since an adjective usually leads.
_CUE_REACH = 4
_HANDICAP_BEFORE = 1.5
# A phrase such as "across the street from the" has up to this many words.
_NEARBY_REACH = 5
_SAME = {"city centre": ["city center"], "riverside": ["river side"]}


@lru_cache(4096)
def words_of(phrase: str) -> tuple[str, ...]:
    """Return a value's words in lower case, split as the tokenizer splits E2E's values."""
    return tuple(re.findall(r"\w+|\S", phrase.lower()))


class Mention(NamedTuple):
    """Where a text mentions one value, and what is wrong with that mention, if anything."""

    positions: range  # They count from 0, and there are none if the value isn't there.
    fault: str | None  # Without one, the control is met.
    untold: bool = False  # Whether the fault is only that the rules can't tell.


@dataclass(frozen=True)
class MentionFinder:
    """A finder of the values of some `fields` among the `tokens` of one text."""

    tokens: Sequence[str]
    fields: Mapping[str, Sequence[str]]

    def mention(self, field: str, value: str) -> Mention:
        """Return where the text gives a field this `value`, or the reason why it doesn't."""
        # 1. Find the places that give the value, those that contradict it, and those that the rules can't read.
        if field == _FAMILY and value in ("yes", "no"):
            stances = list(self._stances())
            places = [place for place, stance in stances if stance == value]
            in_role = places
            rivals = [place for place, stance in stances if stance not in (value, None)]
            untold = [place for place, stance in stances if stance is None and not rivals]
        else:
            places = self._find(value)
            in_role = [place for place in places if self._plays(field, place)]
            rivals = list(self._rivals(field, value)) if in_role else []
            untold = [place for place in places if self._polarity(field, place) is Polarity.UNTOLD]

        # 2. Name the first thing that is wrong.
        if untold and not in_role:
            doubt = f"The rules can't tell what {self._quoted(untold[0])} says here. Read it yourself."
            return Mention(places[0] if places else range(0), doubt, True)
        if not places:
            return Mention(range(0), "It is not mentioned.")
        if not in_role:
            is_denied = self._polarity(field, places[0]) is Polarity.DENIED
            denied = ": the text denies it" if is_denied else ""
            return Mention(places[0], f"Its words are there, but not as the {field}{denied}.")
        if rivals:
            return Mention(in_role[0], f"It is mentioned, but {self._quoted(rivals[0])} contradicts it.")
        return Mention(in_role[0], None)

    def _quoted(self, place: range) -> str:
        """Return the words at a place in quotes, with their position, for a message."""
        return f"“{' '.join(self.tokens[position] for position in place)}” at token {place.start + 1}"

    @cached_property
    def _words(self) -> tuple[str, ...]:
        """The tokens in lower case, with straight quotes."""
        return tuple(lookup_form(token).lower() for token in self.tokens)

    @cached_property
    def _venues(self) -> list[tuple[str, range]]:
        """Each name of a venue that stands in the text, with its place."""
        names = dict.fromkeys(name for field in _VENUES for name in self.fields.get(field, ()))
        return [(name, place) for name in names for place in self._find(name)]

    def _find(self, phrase: str) -> list[range]:
        """Return every place at which a phrase stands as whole words."""
        wanted = words_of(phrase)
        if wanted[0] not in self._words:
            return []
        starts = (start for start in range(len(self._words)) if self._words[start : start + len(wanted)] == wanted)
        return [range(start, start + len(wanted)) for start in starts]

    def _before(self, place: range) -> str:
        """Return the few words before a place, as one text."""
        return " ".join(self._words[max(0, place.start - _NEARBY_REACH) : place.start])

    def _polarity(self, field: str, place: range) -> Polarity:
        """Tell whether the text affirms or denies the value at a place. For a landmark, it is "near" that counts."""
        if field == "near" and (cue := _NEARBY.search(self._before(place))) and "far" not in cue[0]:
            place = range(place.start - len(cue[0].split()), place.stop)
        return Polarity.AFFIRMED if field == "name" else polarity(self._words, place)

    def _plays(self, field: str, place: range) -> bool:
        """Tell whether the words at a place are affirmed, and play the role of `field` there."""
        if self._polarity(field, place) is not Polarity.AFFIRMED:
            return False
        if field in _VENUES:
            return bool(_NEARBY.search(self._before(place))) == (field == "near")
        if any(place.start in venue for _, venue in self._venues):
            return False
        levels = _SCALES[field][1] if field in _SCALES else []
        needs_cue = any(self._words[place.start] in vague.split() for vague, _ in levels)
        return not needs_cue or self._scale_at(place.start) == field

    def _scale_at(self, position: int) -> str | None:
        """Return whether a word like "high" speaks of the price or of the rating, by the nearest cue in its clause."""
        found = []
        for step, handicap in ((1, 0.0), (-1, _HANDICAP_BEFORE)):
            for distance in range(1, _CUE_REACH + 1):
                at = position + step * distance
                if not 0 <= at < len(self._words) or self._words[at] in CLAUSE_ENDS:
                    break
                cued = (field for field, (cue, _) in _SCALES.items() if cue.fullmatch(self._words[at]))
                found += [(distance + handicap, field) for field in cued]
        return min(found)[1] if found else None

    def _rivals(self, field: str, value: str) -> Iterator[range]:
        """Yield the places that give the field another value, give the value another role, or deny it."""
        if field in _VENUES:
            yield from (place for name, place in self._venues if (name == value) != self._plays(field, place))
            return
        if field in _SCALES:
            levels = [[*vague.split(), *clear.split("|")] for vague, clear in _SCALES[field][1]]
        else:
            levels = [[other, *_SAME.get(other, ())] for other in self.fields[field]]
        for phrase in (phrase for level in levels if value not in level for phrase in level):
            yield from (place for place in self._find(phrase) if self._plays(field, place))
        yield from (place for place in self._find(value) if self._polarity(field, place) is Polarity.DENIED)

    def _stances(self) -> Iterator[tuple[range, str | None]]:
        """Yield each phrase about families, and whether it welcomes them: yes, no, or None if the rules can't tell."""
        text = " ".join(self._words)
        for match in _FAMILIES.finditer(text):
            place = range(text.count(" ", 0, match.start()), text.count(" ", 0, match.end()) + 1)
            invited = _INVITED.search(clause_before(self._words, place.start)) or _WELCOME.match(text, match.end())
            found = polarity(self._words, place) if match["no"] or match["friendly"] or invited else Polarity.UNTOLD
            refused = (found is Polarity.DENIED) != bool(match["no"])
            if found is Polarity.DENIED:
                place = range(negator_before(self._words, place.start), place.stop)
            if found is Polarity.UNTOLD:
                yield place, None
            else:
                yield place, "no" if refused else "yes"
