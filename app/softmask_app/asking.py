"""A hint for a visitor who takes the text box for a chatbot's."""

import re

_GAP = re.compile(r"\.{3}|…|_{2}")
_QUESTION_MARK = re.compile(r"[?？؟][\W_]*$")
_QUESTION = re.compile(
    r"(what|who|where|when|why|how|which)(['’]s| (is|are|was|were|do|does|did|can|many|much))\b", re.I
)
_DEFINITION = re.compile(r"(?:what|who|where|when)(?: (is|are|was|were)|['’]s) ([^?.!\n]{1,80})[?.!\s]*", re.I)
_INSTRUCTION = re.compile(
    r"(please|(can|could|would) you|tell me|give me|show me|help me|write|explain|describe|translate|summari[sz]e"
    r"|list|define|generate|compose|create)\s",
    re.I,
)


def _as_a_gap(question: str) -> str:
    """Return the answer's sentence with a gap, if the question is simple enough, and otherwise an example of one."""
    if not (simple := _DEFINITION.fullmatch(question)):
        return "The capital of France is ___."
    verb, subject = simple.groups(default="is")
    return f"{subject[0].upper()}{subject[1:].rstrip()} {verb.lower()} ..."


def hint_for(text: str) -> str | None:
    """Say how to put a question or an instruction as a gap. Return None for any other text, and for one with a gap."""
    text = text.strip()[-2000:]
    if _GAP.search(text):
        return None
    if _INSTRUCTION.match(text):
        return (
            "That reads like an instruction, but this model only fills in text. Begin the text that you want, and "
            "leave a gap: “Last night I dreamed that ...”"
        )
    if _QUESTION.match(text) or _QUESTION_MARK.search(text):
        return (
            "That reads like a question, but this model only fills in text, and knows few facts. Write the answer's "
            f"sentence with a gap: “{_as_a_gap(text)}”"
        )
    return None
