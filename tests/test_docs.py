"""Every example in the README and the docs runs, a page at a time, in an empty folder."""

import codeop
import gc
import inspect
import pkgutil
import re
import shlex
import sys
import textwrap
import types
from pathlib import Path

import pytest

import fisher_agents
import fisher_baselines
import fisher_gym
from fisher_baselines import bandit, coupon, electricity, online_lp
from fisher_gym.cli.main import main

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]
BLOCK = re.compile(r"^ *```(python|bash)\n(.*?)^ *```", re.MULTILINE | re.DOTALL)
# Each line of the reference starts with a name, and perhaps its arguments: "- `a.b(x, y)` does".
ENTRY = re.compile(r"^- `(fisher_[\w.]+)(?:\((.*?)\))?`", re.MULTILINE | re.DOTALL)
REFERENCE = dict(ENTRY.findall((ROOT / "docs" / "reference" / "api.md").read_text()))


@pytest.mark.filterwarnings("ignore")  # other libraries' advice to the examples' readers
@pytest.mark.parametrize(
    "page",
    [page for page in PAGES if BLOCK.search(page.read_text())],
    ids=lambda page: f"{page.parent.name}/{page.stem}" if page.parent != ROOT else page.stem,
)
def test_examples_run(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    script = types.ModuleType("__main__")
    for language, code in BLOCK.findall(page.read_text()):
        code = textwrap.dedent(code)
        if language == "python":
            exec(compile(code, page.name, "exec"), script.__dict__)
            continue
        for line in code.replace("\\\n", " ").splitlines():
            words = shlex.split(line, comments=True)
            assert words[:1] in ([], ["fisher-gym"]), "other commands go in a console block"
            if words:
                monkeypatch.setattr(sys, "argv", words)
                with pytest.raises(SystemExit) as stopped:
                    main()
                assert stopped.value.code == 0, line
    # Minari warns when its collector is freed. Free it here, or a later test gets the warning.
    script.__dict__.clear()
    gc.collect()


@pytest.mark.parametrize("page", sorted(ROOT.glob("docs/tutorials/*.md")), ids=lambda p: p.stem)
def test_tutorials_can_be_pasted_at_the_prompt(page):
    """Python's prompt reads a line at a time, and needs a blank one after a loop or function."""
    for language, code in BLOCK.findall(page.read_text()):
        if language != "python":
            continue
        pending = []
        for line in [*code.splitlines(), ""]:
            pending.append(line)
            if codeop.compile_command("\n".join(pending), page.name):
                pending.clear()
        assert not pending


@pytest.mark.parametrize(
    "package", [fisher_gym, fisher_baselines, fisher_agents, bandit, coupon, electricity, online_lp]
)
def test_every_public_name_is_in_the_reference(package):
    for name in package.__all__:
        assert f"{package.__name__}.{name}" in REFERENCE


@pytest.mark.parametrize(("name", "arguments"), REFERENCE.items(), ids=list(REFERENCE))
def test_the_reference_gives_the_true_signature(name, arguments):
    public = pkgutil.resolve_name(name)
    assert public.__doc__
    if not arguments:
        return
    listed = [argument.strip(" *\n") for argument in arguments.split(",")]
    true = [argument for argument in inspect.signature(public).parameters if argument != "self"]
    if listed[-1] == "...":
        listed.pop()
        true = true[: len(listed)]
    assert listed == true


def test_links_from_the_top_of_the_repository_lead_to_files():
    """mkdocs checks the links inside the manual, but never sees these pages."""
    for page in ROOT.glob("*.md"):
        for target in re.findall(r"\]\((?!https?:)([^)#]+)", page.read_text()):
            assert (ROOT / target).exists(), f"{page.name} links to {target}"


def test_the_citation_and_the_changelog_name_this_version():
    assert f"\nversion: {fisher_gym.__version__}\n" in (ROOT / "CITATION.cff").read_text()
    assert f"\n## {fisher_gym.__version__}\n" in (ROOT / "CHANGELOG.md").read_text()
