"""Eq. 6 to 8 written out with a sentence's own numbers."""

from softmask import ORDERS, Importance, WordImportance
from softmask_app.player import data


def arithmetic(result: Importance, order: str, entropy: str) -> str:
    length = len(result.words)
    tfidf_sum = sum(word.tfidf for word in result.words)
    entropy_sum = sum(word.entropy for word in result.words)

    def share(value: float, total: float, outcome: float) -> str:
        return f"{value:.5g} / {total:.5g}\n= {outcome:.4f}" if total else "0, as the sum is 0"

    def row(word: WordImportance) -> list[str]:
        idf = f"ln(N / {1 + word.texts:,})"
        idf = idf if word.texts < result.corpus_texts else f"max(0, {idf})"
        p = f"{word.count:,} / F"
        information = f"−ln({p})" if entropy == "surprisal" else f"−({p}) ln({p})"
        return [
            word.word if word.known else f"{word.word} (unseen)",
            f"{word.repeats}/{length} × {idf}\n= {word.tfidf:.5g}",
            f"{information}\n= {word.entropy:.5g}",
            share(word.tfidf, tfidf_sum, word.tfidf_share),
            share(word.entropy, entropy_sum, word.entropy_share),
            f"{word.importance:.0f} ({word.tag})" if word.tag else f"{word.importance:.4f}",
            str(word.bucket),
        ]

    head = ("Word", "tf-idf (Eq. 6)", "Entropy (Eq. 7)", "tf-idf share", "Entropy share", "Importance", "Bucket")
    by_rank = (
        f"The words are ranked from r = 0, the most important, and a word's bucket is "
        f"1 + ⌊r × {result.buckets} / {length}⌋. Of two words that tie, the earlier ranks first."
    )
    key = (
        f"The corpus has N = {result.corpus_texts:,} texts and F = {result.corpus_tokens:,} tokens. "
        "tf-idf is the word's share of this sentence, times ln(N / (1 + texts that hold it)). "
        "Entropy comes from its count over F. "
        f"A word's priority is {ORDERS[order].help}. "
        + ("Each class keeps to one bucket." if ORDERS[order].tagged else by_rank)
    )
    return data.blocks(data.table("The arithmetic", head, map(row, result.words)), data.message(key, "text"))
