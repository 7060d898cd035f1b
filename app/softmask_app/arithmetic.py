"""Eq. 6 to 8 written out with a sentence's own numbers."""

from softmask import Importance, WordImportance
from softmask_app.player import data

_BY_RANK = ", and the buckets are equal shares by rank"
_SCORES = {
    "both": "the sum of both shares (Eq. 8)" + _BY_RANK,
    "relevance": "the tf-idf share" + _BY_RANK,
    "entropy": "the entropy share" + _BY_RANK,
    "random": "a random number" + _BY_RANK,
    "pos": "2 for a noun or a name, 1 for a verb or an auxiliary, and 0 for the rest. Each class keeps to one bucket",
}


def arithmetic(result: Importance, order: str, entropy: str) -> str:
    length = len(result.words)
    tfidf_sum = sum(word.tfidf for word in result.words)
    entropy_sum = sum(word.entropy for word in result.words)

    def share(value: float, total: float, outcome: float) -> str:
        return f"{value:.3g} / {total:.3g}\n= {outcome:.3f}" if total else "0, as the sum is 0"

    def row(word: WordImportance) -> list[str]:
        idf = f"ln(N / {1 + word.texts:,})"
        idf = idf if word.texts < result.corpus_texts else f"max(0, {idf})"
        p = f"{word.count:,} / F"
        information = f"−ln({p})" if entropy == "surprisal" else f"−({p}) ln({p})"
        return [
            word.word if word.known else f"{word.word} (unseen)",
            f"{word.repeats}/{length} × {idf}\n= {word.tfidf:.3g}",
            f"{information}\n= {word.entropy:.3g}",
            share(word.tfidf, tfidf_sum, word.tfidf_share),
            share(word.entropy, entropy_sum, word.entropy_share),
            f"{word.importance:.0f} ({word.tag})" if word.tag else f"{word.importance:.3f}",
            str(word.bucket),
        ]

    head = ("Word", "tf-idf (Eq. 6)", "Entropy (Eq. 7)", "tf-idf share", "Entropy share", "Importance", "Bucket")
    key = (
        f"The corpus has N = {result.corpus_texts:,} texts and F = {result.corpus_tokens:,} tokens. "
        "tf-idf is the word's share of this sentence, times ln(N / (1 + texts that hold it)). "
        "Entropy comes from its count over F. "
        f"Importance is {_SCORES[order]}."
    )
    return data.blocks(data.table("The arithmetic", head, map(row, result.words)), data.message(key, "text"))
