import functools
import json
import pickle
import re
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from bs4 import BeautifulSoup
from typer.testing import CliRunner

import fisher_gym
from fisher_baselines import DualGradient
from fisher_gym.cli.main import app
from fisher_gym.core.registration import PROBLEMS
from fisher_gym.core.registry import FISHER, make_problem
from fisher_gym.evaluation import search
from fisher_gym.report.document import Cell, Table
from fisher_gym.report.latex import tabular

NAMES = ["<b>&$x_1$", "=1+1", "хлеб 米", r"_$\nosuch$ %#{^~"]
MARKET = {"name": "</title><i>", "goods": NAMES, "utilities": [[3, 1, 2, 1], [1, 2, 1, 3]]}


@pytest.fixture(scope="module", autouse=True)
def _brief_tuning():
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(search, "_MOST_EPISODES", 32)
        yield


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    specs = ["pacing:tuned", "dual-gradient:step=2,initial=2", "static:markup=2", "pacing"]
    policies = dict(zip(NAMES, specs, strict=True))
    result = fisher_gym.compare(policies, market=MARKET, n_buyers=20, episodes=30, seed=7)
    folder = tmp_path_factory.mktemp("report")
    result.save(folder)
    return result, folder


def tables(folder):
    """Return each section's first table as rows of text, by the section's title."""
    page = BeautifulSoup((folder / "report.html").read_text("utf-8"), "html.parser")
    return {
        table.find_previous("h2").text: [
            [cell.text for cell in row(["td", "th"])] for row in table("tr")
        ]
        for table in page("table")
    }


def untimed(records):
    return [{k: v for k, v in row.items() if k != "seconds_per_decision"} for row in records]


def assert_repeats(record):
    again = getattr(fisher_gym, record["function"])(**record["arguments"])
    assert untimed(again.records()) == untimed(record["results"])


def test_a_stored_version_1_record_repeats():
    record = json.loads((Path(__file__).parent / "stored" / "run-1.json").read_text())
    again = fisher_gym.compare(**record["arguments"]).records()
    for score in ("shortfall", "regret", "violation"):
        stored = [row[score] for row in record["results"]]
        assert [row[score] for row in again] == pytest.approx(stored)


def test_the_record_lists_the_files_and_repeats_the_run(saved):
    _, folder = saved
    record = json.loads((folder / "run.json").read_text())
    written = {path.relative_to(folder).as_posix() for path in folder.rglob("*.*")}
    figures = ("ranking", "regret-violation", "penalties", "paths", "envy-waste")
    assert written == {"run.json", *record["files"]}
    assert written >= {f"figures/{name}.{kind}" for name in figures for kind in ("pdf", "png")}
    assert (record["version"], record["versions"]["numpy"]) == (1, np.__version__)
    assert record["python_code"] == []
    assert_repeats(record)


def test_the_page_is_self_contained_and_names_stay_text(saved):
    _, folder = saved
    page = BeautifulSoup((folder / "report.html").read_text("utf-8"), "html.parser")
    assert not page(["b", "i", "script", "link"])
    assert page.title.text.startswith("</title><i>")
    assert {image["src"][:22] for image in page("img")} == {"data:image/png;base64,"}
    assert all(link["href"].startswith("#") for link in page("a"))
    assert {row[0] for row in tables(folder)["Ranking"][1:]} == set(NAMES)


def test_default_and_tuned_rows_stand_together(saved):
    result, folder = saved
    found = tables(folder)
    order = [row[0] for row in found["Ranking"]]
    assert order.index(NAMES[0]) == order.index(NAMES[3]) + 1
    row = dict(zip(*found["Tuning"], strict=True))
    assert row["chosen values"] == f"k={result.table.loc[NAMES[0], 'parameters']['k']}"
    default = result.table.loc[NAMES[3], "shortfall"]
    assert float(row["default"].split()[0]) == pytest.approx(default, rel=0.05)


def test_a_tuned_row_gets_its_default_even_if_the_run_left_it_out():
    def tuning(policies):
        result = fisher_gym.compare(policies, n_buyers=20, episodes=9)
        return next(s for s in result._sections() if s.title == "Tuning").tables[0].cells

    assert tuning(["pacing:tuned"]).equals(tuning(["pacing", "pacing:tuned"]))


def test_the_csv_holds_every_episode_and_no_formula(saved):
    result, folder = saved
    read = pd.read_csv(folder / "episodes.csv")
    assert set(read["policy"]) == {"'=1+1", *NAMES} - {"=1+1"}
    assert read["shortfall"].tolist() == pytest.approx(list(result.episodes["shortfall"]), 1e-14)


def test_latex_escapes_every_special_letter():
    cells = pd.DataFrame(
        [["[a]*\\&%$#_{}~^<>--", Cell("-1.5 ± 0.2", strong=True)]], columns=["x\ny", "z"]
    )
    lines = tabular([Table(cells)], ["one\n\\two"]).splitlines()
    assert lines[0] == r"% one\n\two"
    assert (
        r"{[}a]{*}\textbackslash{}\&\%\$\#\_\{\}\textasciitilde{}\textasciicircum{}"
        r"\textless{}\textgreater{}-{}- & \textbf{$-$1.5 $\pm$ 0.2} \\"
    ) in lines


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="needs pdflatex")
def test_latex_compiles(saved, tmp_path):
    shutil.copy(saved[1] / "table.tex", tmp_path)
    (tmp_path / "paper.tex").write_text(
        r"\documentclass{article}\usepackage[T1]{fontenc}\usepackage{booktabs,graphicx}"
        r"\begin{document}\noindent\input{table}\end{document}"
    )
    command = ["pdflatex", "-halt-on-error", "-interaction=nonstopmode", "paper"]
    log = subprocess.run(command, cwd=tmp_path, capture_output=True, check=True).stdout
    assert b"Overfull" not in log


@pytest.mark.parametrize(
    "command",
    [
        "scale --buyers 10,30 --market two-goods --penalty 3 --policy pacing:tuned --policy static",
        "suite --market pair-v1,short-v1 --ties first --policy pacing --policy dual-gradient",
        "compare --buyers 1 --stock hard --policy pacing",
    ],
)
def test_each_command_writes_a_report_that_repeats(tmp_path, command):
    options = ["--episodes", "1" if "compare" in command else "12", "--json", "--out", tmp_path]
    run = CliRunner().invoke(app, [*command.split(), *map(str, options)], catch_exceptions=False)
    record = json.loads((tmp_path / "run.json").read_text())
    assert record["results"] == json.loads(run.stdout)
    assert_repeats(record)
    assert "Policies" in tables(tmp_path)
    if record["function"] == "suite":
        exported = json.loads((tmp_path / "scores.json").read_text())
        assert exported["markets"] == ["pair-v1", "short-v1"]
        assert [np.shape(matrix) for matrix in exported["scores"].values()] == [(10, 2)] * 2


@pytest.mark.parametrize("env", [env for env in PROBLEMS if env != FISHER])
def test_other_problems_get_the_sections_that_apply(env):
    policy = make_problem(env).default_policies[0]
    result = fisher_gym.compare([policy, policy], env=env, episodes=3)
    titles = [section.title for section in result._sections()]
    assert titles == ["In short", "Ranking", "Paired differences", "Policies", "Paths"]
    assert_repeats(json.loads(json.dumps(result._record())))


def test_classes_and_tunings_are_recorded_by_name_and_code_is_owned_up_to():
    tuned = fisher_gym.tune("pacing", n_buyers=10, episodes=5, seed=3)
    policies = {"a": functools.partial(DualGradient, floor=False), "b": [tuned]}
    record = fisher_gym.compare(policies, n_buyers=10, episodes=4)._record()
    again = fisher_gym.compare(**json.loads(json.dumps(record["arguments"]))).records()
    assert [row["shortfall"] for row in again] == [row["shortfall"] for row in record["results"]]

    market = fisher_gym.Market.load("uniform").replace(name="mine")
    result = fisher_gym.compare({"f": lambda o: np.ones(5)}, market=market, n_buyers=5, episodes=2)
    record = result._record()
    assert record["python_code"] == ["policies['f']", "market"]
    with pytest.raises(ValueError, match=re.escape("<Python code>")):
        fisher_gym.compare(**record["arguments"] | {"market": market})


def test_a_pickled_result_holds_no_buyers_names():
    market = fisher_gym.Market(utilities=[[1, 2], [2, 1]], buyers=["Annabel", "Bo"])
    run = {"episodes": 2, "forecast": market}
    policies = [
        "guarded",
        "pacing:tuned,effort=0.01",
        DualGradient(make_problem(market=market, n_buyers=4)),
    ]
    for result in (
        fisher_gym.compare(policies, market=market, n_buyers=4, **run),
        fisher_gym.suite(policies, {market: 4}, **run),
    ):
        stored = pickle.dumps(result)
        assert b"Annabel" not in stored
        assert pickle.loads(stored).records() == result.records()
    assert market.buyers == ("Annabel", "Bo")
