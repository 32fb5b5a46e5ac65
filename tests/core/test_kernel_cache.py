import collections
import os
import subprocess
import sys

import pytest

CALLER = """
from fisher_gym.core.compiled import kernel
from fisher_sample.callee import scaled

@kernel
def outer(x):
    return scaled(x) + 1
"""
CALLEE = """
from fisher_gym.core.compiled import kernel
from fisher_sample.constants import FACTOR

@kernel
def scaled(x):
    return FACTOR * x
"""
CALL = "from fisher_sample.caller import outer; print(outer(10))"


@pytest.fixture
def package(tmp_path):
    folder = tmp_path / "fisher_sample"
    folder.mkdir()
    files = {"__init__": "", "caller": CALLER, "callee": CALLEE, "constants": "FACTOR = 2"}
    for name, text in files.items():
        (folder / f"{name}.py").write_text(text)
    return folder


def run(code, folder, **variables):
    env = os.environ | {"NUMBA_CACHE_DIR": ""} | variables
    done = subprocess.run(
        [sys.executable, "-B", "-c", code], cwd=folder, env=env, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr
    return done.stdout.strip(), done.stderr


def test_a_change_in_any_imported_file_reaches_the_caller(package):
    out, err = run(CALL, package.parent)
    assert (out, "is compiling" in err) == ("21", True)
    assert run(CALL, package.parent) == ("21", "")
    (package / "constants.py").write_text("FACTOR = 3")
    assert run(CALL, package.parent)[0] == "31"
    assert len(list(package.glob("__pycache__/caller.*.nbi"))) == 1


def test_kernels_run_with_no_folder_for_a_cache(package):
    blocked = package / "__pycache__"
    blocked.write_text("a file, so that no folder can be made here")
    out, err = run(CALL, package.parent, XDG_CACHE_HOME=str(blocked), HOME=str(blocked))
    assert out == "21"
    assert "NUMBA_CACHE_DIR" in err


def test_disabling_the_jit_holds_for_the_users_functions_alone(package):
    code = f"{CALL}; import numba; print(type(numba.njit(lambda: 0)).__name__)"
    assert run(code, package.parent, NUMBA_DISABLE_JIT="1")[0].split() == ["21", "function"]


def test_a_users_own_jitclass_compiles():
    import numba
    from numba.experimental import jitclass

    import fisher_gym.core.compiled  # noqa: F401

    @jitclass([("x", numba.float64)])
    class Mine:
        def __init__(self, x):
            self.x = x

    assert Mine(1.0).x == 1.0


def test_a_users_own_named_tuples_keep_their_fields():
    import numba

    import fisher_gym.fisher.utility  # noqa: F401

    point = collections.namedtuple("point", "demand clear")(2.0, 3.0)
    assert numba.njit(lambda p: p.demand * p.clear)(point) == 6
