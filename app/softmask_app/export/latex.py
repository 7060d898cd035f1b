"""A trajectory as a LaTeX table like the paper's Table 6. It needs no package."""

import re

from softmask import Sample
from softmask_app.reel import Reel, reel_of
from softmask_app.summary import key_frames, masked_text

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
_FALLBACK = r"""% XeLaTeX and LuaLaTeX set any character that the font has. pdfLaTeX shows its code.
\providecommand{\softmaskchar}[1]{\ifdefined\Umathcode\char"#1\relax\else\texttt{<U+#1>}\allowbreak\fi}
"""


def _escaped(text: str) -> str:
    escaped = "".join(
        _COMMANDS.get(character, character)
        if " " <= character <= "~" or character in SETTABLE
        else rf"\softmaskchar{{{ord(character):04X}}}"
        for character in text
    )
    return re.sub(r"([-',])(?=\1)", r"\1{}", escaped)  # Two in a row would become a dash or a quote.


def table(reel: Reel) -> bytes:
    lines = [r"\begin{tabular}{lp{0.75\linewidth}}", r"\hline", f"Input & {_escaped(reel.asked)} \\\\", r"\hline"]
    for lane in reel.lanes:
        lines += [f"System & {_escaped(lane.plain_title)} \\\\"] if len(reel.lanes) > 1 else []
        lines += [f"$t={frame.t}$ & {_escaped(masked_text(frame))} \\\\" for frame in key_frames(lane.frames)]
        lines.append(r"\hline")
    text = "\n".join([*lines, r"\end{tabular}", ""])
    return (_FALLBACK * (r"\softmaskchar" in text) + text).encode()


def tex(sample: Sample, t: int | None = None) -> bytes:
    return table(reel_of(sample))
