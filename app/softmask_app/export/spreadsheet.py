"""Word importance, and a visitor's ranks, as CSV."""

import csv
import io
import re
from collections.abc import Iterable, Sequence
from dataclasses import asdict, fields

from softmask import Importance, WordImportance
from softmask_app.player.views import target
from softmask_app.ranking import Round, fair_ranks

# What a spreadsheet would take for a formula, a number, a date or a truth value.
_NOT_TEXT = re.compile(r"[=+\-@'＝＋－＠]|(true|false)$|[.,£$€(]?\d", re.IGNORECASE)


def _as_text(text: str) -> str:
    """An apostrophe keeps a cell as text."""
    safe = re.sub(r";(?=[=+\-@])", ";'", text)
    return "'" * bool(_NOT_TEXT.match(safe)) + safe


def _csv(head: Sequence[str], rows: Iterable[Iterable[object]]) -> bytes:
    """Excel needs the byte order mark to read UTF-8."""
    out = io.StringIO()
    # With every text in quotes, a semicolon inside one starts no new cell where that is the separator.
    csv.writer(out, quoting=csv.QUOTE_NONNUMERIC).writerows([head, *rows])
    return out.getvalue().encode("utf-8-sig")


def importance_csv(result: Importance) -> bytes:
    rows = ((asdict(word) | {"word": _as_text(word.word)}).values() for word in result.words)
    return _csv([field.name for field in fields(WordImportance)], rows)


def ranking_csv(rounds: Sequence[Round]) -> bytes:
    rows = (
        (number, one.task, _as_text(target(one.target)), one.seed, system, _as_text(text), given, fair)
        for number, one in enumerate(rounds, start=1)
        for (system, text), given, fair in zip(one.texts.items(), one.ranks, fair_ranks(one.ranks), strict=True)
    )
    return _csv(("round", "task", "target", "seed", "system", "text", "given_rank", "rank"), rows)
