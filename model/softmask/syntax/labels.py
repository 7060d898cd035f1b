"""The Universal POS tags and the Penn Treebank's phrase labels, and the ways that people write them."""

import re
from collections.abc import Sequence

from softmask.support.errors import as_meant

TAGS = {
    "ADJ": "adjective",
    "ADP": "preposition",
    "ADV": "adverb",
    "AUX": "auxiliary",
    "CCONJ": "coordinating conjunction",
    "DET": "determiner",
    "INTJ": "interjection",
    "NOUN": "noun",
    "NUM": "number",
    "PART": "particle",
    "PRON": "pronoun",
    "PROPN": "proper noun",
    "PUNCT": "punctuation",
    "SCONJ": "subordinating conjunction",
    "SYM": "symbol",
    "VERB": "verb",
    "X": "other",
}
PHRASES = {
    "NP": "noun phrase",
    "VP": "verb phrase",
    "PP": "prepositional phrase",
    "S": "clause",
    "ADJP": "adjective phrase",
    "ADVP": "adverb phrase",
    "SBAR": "subordinate clause",
    "CONJP": "conjunction phrase",
    "FRAG": "fragment",
    "INTJ": "interjection",
    "LST": "list marker",
    "NAC": "not a constituent",
    "NML": "noun modifier",
    "NX": "head of a noun phrase",
    "PRN": "parenthetical",
    "PRT": "particle",
    "QP": "quantifier phrase",
    "RRC": "reduced relative clause",
    "SBARQ": "wh-question",
    "SINV": "inverted clause",
    "SQ": "yes-no question",
    "UCP": "unlike coordination",
    "WHADJP": "wh-adjective phrase",
    "WHADVP": "wh-adverb phrase",
    "WHNP": "wh-noun phrase",
    "WHPP": "wh-prepositional phrase",
    "X": "unknown",
}
# The treebank doesn't tell a verb from an auxiliary, so its tags for verbs allow either.
ANY_VERB = "VERB/AUX"
PENN_MARKS = frozenset([",", "``", "''", '"', "(", ")"])
# The Penn Treebank's word tags, with the Universal tag that each usually has.
PENN_TAGS = {
    penn: tag
    for tag, listed in {
        "ADJ": "JJ JJR JJS AFX",
        "ADP": "IN RP",
        "ADV": "RB RBR RBS WRB",
        "AUX": "MD AUXG BES HVS",
        "CCONJ": "CC",
        "DET": "DT PDT",
        "INTJ": "UH",
        "NOUN": "NN NNS",
        "NUM": "CD",
        "PART": "TO POS",
        "PRON": "PRP PRP$ WP WP$ WDT EX",
        "PROPN": "NNP NNPS",
        "PUNCT": ". , : `` '' -LRB- -RRB- HYPH NFP ( ) \"",
        "SYM": "$ #",
        ANY_VERB: "VB VBD VBG VBN VBP VBZ",
        "X": "FW LS ADD GW XX UNK",
    }.items()
    for penn in listed.split()
}
TAG_NAMES = {name: tag for tag, name in TAGS.items()} | {
    "adposition": "ADP",
    "article": "DET",
    "auxiliary verb": "AUX",
    "conj": "CCONJ",
    "conjunction": "CCONJ",
    "numeral": "NUM",
    "prep": "ADP",
}
_PHRASE_NAMES = {name: label for label, name in PHRASES.items()} | {"sentence": "S"}


def read_tag(typed: str) -> str:
    """Return the Universal tag that a user meant, who may have typed it, its name, or a Penn tag."""
    if typed.upper() == ANY_VERB:
        return ANY_VERB
    if (usual := PENN_TAGS.get(typed.upper())) is not None:
        return usual
    return as_meant("a Universal POS tag", typed, TAGS, TAG_NAMES)


def steered_tags(tags: Sequence[str]) -> list[str]:
    """Return the tags with each `ANY_VERB` made VERB or AUX, since steering needs one tag a token.

    It is an auxiliary if, adverbs aside, a verb follows it, or an adjective that belongs to no noun.
    """

    def helps(position: int) -> bool:
        following = " ".join(tag for tag in tags[position + 1 :] if tag != "ADV")
        return bool(re.match(r"VERB|AUX|ADJ(?!( ADJ)* (NOUN|PROPN))", following))

    return [("AUX" if helps(at) else "VERB") if tag == ANY_VERB else tag for at, tag in enumerate(tags)]


def read_phrase(typed: str) -> str:
    """Return the phrase label that a user meant. Function tags and indices are dropped, so NP-SBJ-1 is an NP."""
    bare = re.split(r"[-=]", typed)[0].upper()
    return bare if bare in PHRASES else as_meant("a Penn phrase label", typed, PHRASES, _PHRASE_NAMES)


# The order by tags masks the nouns and names first, and then the verbs. Every other tag has the class 0.
TAG_CLASSES = {"NOUN": 2, "PROPN": 2, "VERB": 1, "AUX": 1}
