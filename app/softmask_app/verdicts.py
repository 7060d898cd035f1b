"""Verdicts and candidates as blocks of a report."""

from collections import Counter
from collections.abc import Iterator

from softmask import CONTROLS, Sample, Tree, Verdict
from softmask_app import futures
from softmask_app.player import data
from softmask_app.reel import by_construction, lane_of, system_name

_RULINGS = {True: "✓ Met", False: "✗ Missed", None: "? Can't tell"}
# What these controls wanted is too long for a title, and shows in their evidence.
_DRAWN = ("pos", "tree", "complete", "rewrite")
_RISKS = {
    "disagreement": "Disagreement is how little wording it shares with the other candidates (the paper's risk).",
    "doubt": "Doubt is how unsure the network that steers is that it does what you asked. That is not the judge above.",
    "roughness": "Roughness is how badly the text reads to a network that checks each word against the rest.",
}


def _unmatched(tree: Tree, other: Tree) -> Iterator[str]:
    spare = Counter(other.spans)
    for span in tree.spans:
        spare[span] -= 1
        yield "" if spare[span] >= 0 else "wrong"


def _evidence(sample: Sample, verdict: Verdict) -> list[data.Json]:
    tokens, wanted, found = sample.tokens, sample.goal.tree, verdict.tree
    right = [position in verdict.marked for position in range(len(tokens))]
    if verdict.tags:
        columns = zip(tokens, sample.goal.tags, verdict.tags, strict=True)
        return [data.aligned(columns, ["" if same else "wrong" for same in right], ("", "wanted", "got"))]
    if verdict.control == "tree" and wanted and found:
        captions = ("Wanted.", "Got.") if verdict.met else ("Wanted. ✗ is missing below.", "Got. ✗ was not wanted.")
        return [
            data.tree(caption, tokens, tree.spans, _unmatched(tree, other))
            for caption, tree, other in zip(captions, (wanted, found), (found, wanted), strict=True)
        ]
    if not found:  # Only a phrase is named by its tokens' numbers.
        return [data.marked(lane_of(sample), right)]
    parts = [data.aligned(([token] for token in tokens), ["marked" if inside else "" for inside in right])]
    if not verdict.met:
        parts.append(data.tree("The judge's tree.", tokens, found.spans))
    return parts


def _block(run: Sample, verdict: Verdict, system: str) -> data.Json:
    """Return one verdict. What holds by construction gets no ruling, and only shows what the model wrote."""
    if by_construction(verdict):
        title = f"What {system or 'the model'} {'changed' if verdict.control == 'rewrite' else 'added'}"
        return data.verdict(None, title, verdict.finding, *_evidence(run, verdict))
    asked = "" if verdict.control in _DRAWN else f" {verdict.wanted}"
    met = None if verdict.untold else verdict.met
    by = f" {'for' if verdict.untold else 'by'} {system}" if system else ""
    title = f"{_RULINGS[met]}{by}: {CONTROLS[verdict.control].label}{asked}"
    return data.verdict(met, title, f"{verdict.finding} Judge: {verdict.judge}.", *_evidence(run, verdict))


def verdict_blocks(sample: Sample) -> list[data.Json]:
    """Beside another system's run, each verdict names its system. Of two futures, only the new one has blocks."""
    if futures.earlier_future(sample):
        return [_block(sample, verdict, "") for verdict in sample.verdicts if not by_construction(verdict)]
    other = sample.versus
    blocks = []
    for run in filter(None, (sample, other)):
        system = system_name(run) if other else ""
        if system.startswith(("A ", "An ")):  # A description stands in the middle of a sentence here.
            system = system[0].lower() + system[1:]
        shown = (one for one in run.verdicts if not (by_construction(one) and one.control == "keywords"))
        blocks += [_block(run, verdict, system) for verdict in shown]
    return blocks


def rival_blocks(sample: Sample) -> list[data.Json]:
    if len(sample.rivals) < 2:
        return []
    parts = [part for part in _RISKS if getattr(sample.rivals[0], part) is not None]
    rows = [
        (str(number) if number > 1 else "Kept", *(f"{getattr(rival, p):.2f}" for p in ("risk", *parts)), rival.text)
        for number, rival in enumerate(sample.rivals, start=1)
    ]
    key = [
        "Each got a risk, a score of how likely it is to be a bad answer. The lowest is kept, unless an earlier "
        "sample has that sentence already.",
        *(_RISKS[part] for part in parts),
        *["The risk is their weighted sum."] * (len(parts) > 1),
    ]
    written = max(len(rows), whole if isinstance(whole := sample.request.get("candidates"), int) else 0)
    if written > len(rows):
        key.append("Those not listed were passed over, for an unfit phrase or for rewriting nothing.")
    table = data.table("", ("Rank", "Risk", *map(str.capitalize, parts), "Sentence"), rows, " ".join(key))
    return [data.fold(f"The model wrote {written} candidates, and kept one", table)]
