"""Verdicts and candidates as blocks of a report."""

from collections import Counter
from collections.abc import Iterator, Sequence

from softmask import CONTROLS, Sample, Tree, Verdict
from softmask_app.player import data

_RISKS = {
    "disagreement": "Disagreement is the paper's Minimum Bayes Risk: 1 − BLEU against the other candidates.",
    "doubt": "Doubt is −ln p(controls) by the steering classifier, which is not the judge above.",
    "roughness": "Roughness is how badly the text reads to the model's proofreader.",
}


def tally(verdicts: Sequence[Verdict]) -> str:
    missed = sum(not verdict.met for verdict in verdicts)
    if not missed:
        return "✓ met" if verdicts else ""
    return "✗ missed" if len(verdicts) == 1 else f"✗ missed {missed} of {len(verdicts)}"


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
    parts = [data.aligned(([token] for token in tokens), ["marked" if inside else "" for inside in right])]
    if found and not verdict.met:
        parts.append(data.tree("The judge's tree.", tokens, found.spans))
    return parts


def verdict_blocks(sample: Sample, other: Sample | None = None) -> str:
    """With `other`, which another system wrote, each verdict names its system."""
    blocks = []
    for run in filter(None, (sample, other)):
        for verdict in run.verdicts:
            asked = "" if verdict.control in ("pos", "tree") else f" {verdict.wanted}"  # Those are drawn below.
            by = f" by {run.request['model']}" if other else ""
            title = f"{'✓ Met' if verdict.met else '✗ Missed'}{by}: {CONTROLS[verdict.control].label}{asked}"
            finding = f"{verdict.finding} Judge: {verdict.judge}."
            blocks.append(data.verdict(verdict.met, title, finding, *_evidence(run, verdict)))
    return data.blocks(*blocks)


def rival_blocks(sample: Sample) -> str:
    if len(sample.rivals) < 2:
        return data.blocks()
    parts = [part for part in _RISKS if getattr(sample.rivals[0], part) is not None]
    rows = [
        (str(number) if number > 1 else "Kept", *(f"{getattr(rival, p):.2f}" for p in ("risk", *parts)), rival.text)
        for number, rival in enumerate(sample.rivals, start=1)
    ]
    head = ("Rank", "Risk", *map(str.capitalize, parts), "Sentence")
    key = " ".join(_RISKS[part] for part in parts) + (" The risk is their weighted sum." if len(parts) > 1 else "")
    return data.blocks(data.table("The candidates: the lowest risk was kept", head, rows), data.message(key, "text"))
