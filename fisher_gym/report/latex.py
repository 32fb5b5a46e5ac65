"""A table for a paper."""

import re

from fisher_gym.core.formatting import printable
from fisher_gym.report.document import Cell, Table

_SPECIAL = {
    **{letter: f"\\{letter}" for letter in "#$%&_{}"},
    **{letter: f"{{{letter}}}" for letter in "[*"},  # after a line break, these are its options
    "\\": r"\textbackslash{}",
    "^": r"\textasciicircum{}",
    "~": r"\textasciitilde{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    '"': r"\textquotedbl{}",
    "'": r"\textquotesingle{}",
    "`": r"\textasciigrave{}",
    "±": r"$\pm$",
}
_FIT = r"""% With graphicx, a table that is too wide shrinks to fit the line.
\providecommand{\fgfit}[1]{%
  \ifdefined\resizebox\resizebox{\ifdim\width>\linewidth\linewidth\else\width\fi}{!}{#1}\else#1\fi}%
"""
_LETTER = r"""% pdfLaTeX stops at a letter that it has no font for, so it gets that letter's code.
\providecommand{\fgletter}[2]{%
  \ifdefined\Umathcode#1\else\ifcsname u8:\detokenize{#1}\endcsname#1\else{[}U+#2{]}\fi\fi}%
"""


def tabular(tables: list[Table], caption: list[str]) -> str:
    """Return booktabs tables to `\\input`, with the lines of `caption` as comments."""
    body = "\\par\\medskip\\noindent\n".join(map(_table, tables))
    needs = r"Needs \usepackage{booktabs} and, under pdfLaTeX, \usepackage[T1]{fontenc}."
    comments = "".join(f"% {printable(line)}\n" for line in [*caption, needs])
    macros = _LETTER + _FIT if r"\fgletter" in body else _FIT
    return comments + macros + body


def _table(table: Table) -> str:
    alignment = "".join("l" if left else "r" for left in table.left)
    lines = [
        r"\fgfit{%",
        rf"\begin{{tabular}}{{{alignment}}}",
        r"\toprule",
        " & ".join(map(_text, table.cells.columns)) + r" \\",
        r"\midrule",
        *(" & ".join(map(_cell, row, table.left)) + r" \\" for row in table.rows),
        r"\bottomrule",
        r"\end{tabular}}",
    ]
    return "\n".join(lines) + "\n"


def _cell(cell: Cell, words: bool) -> str:
    text = _text(cell.text) if words else re.sub("^-", "$-$", _text(cell.text))
    return rf"\textbf{{{text}}}" if cell.strong else text


def _text(cell: str) -> str:
    escaped = "".join(
        _SPECIAL.get(c, c if c <= "ÿ" else rf"\fgletter{{{c}}}{{{ord(c):04X}}}")
        for c in printable(cell)
    )
    return re.sub(r"([-,])(?=\1)", r"\1{}", escaped)  # doubled, they would join into one sign
