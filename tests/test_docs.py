"""Every example in the README and the docs runs, a page at a time, in an empty folder."""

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


@pytest.mark.filterwarnings("ignore")  # other libraries' advice to the examples' readers
@pytest.mark.parametrize(
    "page", [page for page in PAGES if BLOCK.search(page.read_text())], ids=lambda page: page.stem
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


@pytest.mark.parametrize(
    "package", [fisher_gym, fisher_baselines, fisher_agents, bandit, coupon, electricity, online_lp]
)
def test_every_public_name_is_in_the_reference(package):
    listed = re.findall(
        r"^::: (\S+)", (ROOT / "docs" / "reference" / "api.md").read_text(), re.MULTILINE
    )
    for name in package.__all__:
        assert getattr(package, name).__doc__, name
        assert f"{package.__name__}.{name}" in listed
