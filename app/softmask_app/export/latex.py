"""A trajectory as a LaTeX table like the paper's Table 6. It needs no package."""

import re

from softmask import Sample
from softmask_app.reel import Reel, reel_of
from softmask_app.summary import key_rows

_COMMANDS = {
    **{character: "\\" + character for character in "#$%&_{}"},
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    "`": r"\textasciigrave{}",
    '"': r"\texttt{\char34}",
}
# What pdfLaTeX's default fonts can set.
SETTABLE = set("£€¡¿°§©®±µ×÷‘’“”–—…ßÀÁÂÃÄÅÆÇÈÉÊËÌÍÎÏÑÒÓÔÕÖØÙÚÛÜÝàáâãäåæçèéêëìíîïñòóôõöøùúûüýÿ")
SETTABLE |= set("ĆćČčĎďĚěĞğİıŁłŃńŇňŐőŒœŘřŚśŞşŠšŤťŮůŰűŹźŻżŽž")
_COLUMNS = r"lp{0.75\linewidth}"
_LONG_COLUMNS = r"p{0.12\linewidth}p{0.75\linewidth}"
_FALLBACK = r"""% XeLaTeX and LuaLaTeX set any character that the font has. pdfLaTeX shows its code.
\providecommand{\softmaskchar}[1]{\ifdefined\Umathcode\char"#1\relax\else\texttt{<U+#1>}\allowbreak\fi}
"""


def _escaped_line(text: str) -> str:
    escaped = "".join(
        _COMMANDS.get(character, character)
        if " " <= character <= "~" or character in SETTABLE
        else rf"\softmaskchar{{{ord(character):04X}}}"
        for character in re.sub(r"\s", " ", text.expandtabs(4))
    )
    escaped = re.sub(r"(?<![^ ]) ", r"\\ ", escaped)  # TeX would drop an indent, and every space after another.
    return re.sub(r"([-',])(?=\1)", r"\1{}", escaped)  # Two in a row would become a dash or a quote.


def _escaped(text: str) -> str:
    """The empty box keeps a line that is empty, or starts with a space."""
    return r"\newline\mbox{}".join(map(_escaped_line, text.strip().splitlines()))


def _tabular(columns: str, lines: list[str]) -> str:
    return "\n".join([rf"\begin{{tabular}}{{{columns}}}", *lines, r"\end{tabular}"])


def table(reel: Reel) -> bytes:
    """No page can break inside a tabular, so each row of a long text is one of its own."""
    groups = [[rf"Input & {_escaped(reel.asked)} \\"]]
    for lane in reel.lanes:
        title = [rf"System & {_escaped(lane.plain_title)} \\"] if len(reel.lanes) > 1 else []
        groups.append(title + [rf"$t={t}$ & {_escaped(text)} \\" for t, text in key_rows(lane)])

    if any(lane.long for lane in reel.lanes):
        rows = (_tabular(_LONG_COLUMNS, [row, r"\hline"]) for group in groups for row in group)
        text = "".join(f"\\par\\noindent{row}\n" for row in rows)
    else:
        lines = [line for group in groups for line in (*group, r"\hline")]
        text = _tabular(_COLUMNS, [r"\hline", *lines]) + "\n"
    return (_FALLBACK * (r"\softmaskchar" in text) + text).encode()


def tex(sample: Sample, t: int | None = None) -> bytes:
    return table(reel_of(sample))
