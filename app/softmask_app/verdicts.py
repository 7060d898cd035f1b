"""Verdicts and candidates as blocks of a report."""

from collections import Counter
from collections.abc import Iterator

from softmask import CONTROLS, Sample, Tree, Verdict
from softmask_app.player import data
from softmask_app.reel import lane_of

_RULINGS = {True: "✓ Met", False: "✗ Missed", None: "? Can't tell"}
# What these controls wanted is too long for a title, and shows in their evidence.
_DRAWN = ("pos", "tree", "complete", "rewrite")
_RISKS = {
    "disagreement": "Disagreement is the paper's Minimum Bayes Risk: 1 − BLEU against the other candidates.",
    "doubt": "Doubt is −ln p(controls) by the steering classifier, which is not the judge above.",
    "roughness": "Roughness is how badly the text reads to the model's proofreader.",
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


def verdict_blocks(sample: Sample) -> list[data.Json]:
    """Beside another system's run, each verdict names its system."""
    blocks = []
    for run in filter(None, (sample, sample.versus)):
        for verdict in run.verdicts:
            asked = "" if verdict.control in _DRAWN else f" {verdict.wanted}"
            met = None if verdict.untold else verdict.met
            by = f" {'for' if verdict.untold else 'by'} {run.request.get('model')}" if sample.versus else ""
            title = f"{_RULINGS[met]}{by}: {CONTROLS[verdict.control].label}{asked}"
            finding = f"{verdict.finding} Judge: {verdict.judge}."
            blocks.append(data.verdict(met, title, finding, *_evidence(run, verdict)))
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
