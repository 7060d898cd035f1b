"""Word importance as CSV."""

import csv
import io
import re
from dataclasses import asdict, fields

from softmask import Importance, WordImportance

# What a spreadsheet would take for a formula, a number, a date or a truth value.
_NOT_TEXT = re.compile(r"[=+\-@'＝＋－＠]|(true|false)$|[.,£$€(]?\d", re.IGNORECASE)


def importance_csv(result: Importance) -> bytes:
    """An apostrophe keeps a word as text. Excel needs the byte order mark to read UTF-8."""
    out = io.StringIO()
    # With every word in quotes, a semicolon inside one starts no new cell where that is the separator.
    writer = csv.DictWriter(out, [field.name for field in fields(WordImportance)], quoting=csv.QUOTE_NONNUMERIC)
    writer.writeheader()
    for word in result.words:
        safe = re.sub(r";(?=[=+\-@])", ";'", word.word)
        writer.writerow(asdict(word) | {"word": "'" * bool(_NOT_TEXT.match(safe)) + safe})
    return out.getvalue().encode("utf-8-sig")
