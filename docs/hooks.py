"""Adds the docstring of each name that reference/api.md lists to the end of that page."""

import re


def on_page_markdown(markdown, page, **_):
    if page.file.src_uri != "reference/api.md":
        return markdown
    names = re.findall(r"^- `(fisher_[\w.]+)", markdown, re.MULTILINE)
    return "\n\n".join([markdown, "## Docstrings", *(f"::: {name}" for name in names)])
