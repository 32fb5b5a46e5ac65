"""Writes a report's files."""

import base64
import json
import os
from pathlib import Path
from typing import Any

import jinja2
from matplotlib.figure import Figure

from fisher_gym.core.formatting import printable
from fisher_gym.core.rendering import styles
from fisher_gym.core.tables import write_csv
from fisher_gym.report.document import Report, Section
from fisher_gym.report.folder import RECORD, listing, publishing
from fisher_gym.report.latex import tabular

_DPI = 220


def write_report(report: Report, path: str | os.PathLike[str]) -> None:
    """Write the page, the figures, the tables and the record into a folder."""
    with publishing(path) as folder:
        record = dict(report.record)
        sections: list[Section] = []
        images: dict[str, str] = {}
        with styles.style(report.names):
            for section in report.sections:
                images |= {name: _save(f, folder, name) for name, f in section.figures.items()}
                record |= section.data
                sections.append(section)
        for name, content in report.files.items():
            write = write_csv if name.endswith(".csv") else _dump
            write(content, folder / name)
        main, *later = (section for section in sections if section.tables)
        tables = main.tables + [t for section in later if section.in_latex for t in section.tables]
        latex = tabular(tables, [report.heading, *main.text])
        (folder / "table.tex").write_text(latex, "utf-8")
        record["files"] = ["report.html", *(file.as_posix() for file in listing(folder))]
        _dump(record, folder / RECORD)
        page = _page(heading=report.heading, sections=sections, images=images, record=record)
        (folder / "report.html").write_text(page, "utf-8")


def _save(figure: Figure, folder: Path, name: str) -> str:
    """Write a figure's two files, empty it, and return the PNG in base 64."""
    png = folder / "figures" / f"{name}.png"
    png.parent.mkdir(exist_ok=True)
    figure.savefig(png, dpi=_DPI)
    figure.set_layout_engine("none")
    figure.savefig(png.with_suffix(".pdf"), dpi=_DPI, metadata={"CreationDate": None})
    figure.clear()
    return base64.b64encode(png.read_bytes()).decode()


def _dump(value: Any, path: Path) -> None:
    with path.open("w", encoding="ascii") as file:
        # NumPy's arrays come in as scores, and its numbers as a policy's fixed values.
        json.dump(value, file, indent=1, allow_nan=False, default=_plain)
        file.write("\n")


def _plain(value: Any) -> Any:
    return value.tolist() if hasattr(value, "tolist") else repr(value)


def _page(**values: Any) -> str:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader(__package__, "."),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        finalize=printable,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    return environment.get_template("page.html.jinja").render(values)
