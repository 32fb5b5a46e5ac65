"""Writes a result's report."""

import base64
import json
import os
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import jinja2
from matplotlib.figure import Figure

from fisher_gym.core.formatting import printable
from fisher_gym.core.rendering import styles
from fisher_gym.core.tables import write_csv
from fisher_gym.evaluation.growth import Growth
from fisher_gym.evaluation.result import Comparison, Result
from fisher_gym.evaluation.standings import Standings
from fisher_gym.report.document import Section
from fisher_gym.report.folder import RECORD, listing, publishing
from fisher_gym.report.latex import tabular
from fisher_gym.report.overviews import growth_sections, suite_sections
from fisher_gym.report.record import run_record
from fisher_gym.report.sections import comparison_sections

_DPI = 220


def write_report(result: Result, path: str | os.PathLike[str]) -> None:
    """Write the page, the figures, the tables and the record into a folder."""
    with publishing(path) as folder:
        record = run_record(result)
        parts = result.parts().values()
        texts = [t for c in parts for t in (c.problem.market.name, *c.problem.names, *c.scores)]
        sections: list[Section] = []
        images: dict[str, str] = {}
        with styles.style([*texts, *map(str, result.parts())]):
            for section in _sections(result):
                images |= {name: _save(f, folder, name) for name, f in section.figures.items()}
                record |= section.data
                sections.append(section)
        write_csv(result.table, folder / "summary.csv")
        write_csv(result.episodes, folder / "episodes.csv")
        latex = tabular(sections[0].tables[0], [result.heading(), *sections[0].text])
        (folder / "table.tex").write_text(latex, "utf-8")
        if isinstance(result, Growth):
            write_csv(result.slopes, folder / "slopes.csv")
        if isinstance(result, Standings):
            scores = {label: matrix.tolist() for label, matrix in result.score_matrix().items()}
            _dump({"markets": result.scored_markets, "scores": scores}, folder / "scores.json")
        record["files"] = ["report.html", *(file.as_posix() for file in listing(folder))]
        _dump(record, folder / RECORD)
        page = _page(heading=result.heading(), sections=sections, images=images, record=record)
        (folder / "report.html").write_text(page, "utf-8")


def _sections(result: Result) -> Iterator[Section]:
    if isinstance(result, Growth):
        return growth_sections(result)
    if isinstance(result, Standings):
        return suite_sections(result)
    assert isinstance(result, Comparison)
    return comparison_sections(result)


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
        # NumPy's numbers can come in as a policy's fixed values.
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
