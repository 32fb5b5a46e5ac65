"""Kills, full disks, rivals and damage lose or double nothing."""

import multiprocessing
import os
import random
import shutil
import signal
import sqlite3
import subprocess
import sys
import time
from contextlib import closing
from pathlib import Path

import pytest

from fisher_gym import Sale

MARKET = {"goods": ["tea", "jam"], "utilities": [[3, 1], [1, 2]]}
STORED = Path(__file__).parent / "stored" / "version-1.db"

forks = pytest.mark.skipif(sys.platform != "linux", reason="children are forked, to start quickly")
pytestmark = pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")


def start(path):
    return Sale.create(path, MARKET, "mirror", n_buyers=100_000)


@pytest.fixture
def sale(tmp_path):
    sale = start(tmp_path / "s.db")
    sale.record([1, 0], id="first")
    return sale


def child(work, *arguments):
    process = multiprocessing.get_context("fork").Process(target=work, args=arguments)
    process.start()
    return process


def change(path, statement):
    with closing(sqlite3.connect(path)) as file, file:
        file.execute(statement)


@forks
def test_a_kill_at_any_moment(sale):
    def record_on(first, told):
        for t in range(first, 10_000):
            sale.record([t % 3, 1], id=t)
            os.write(told, b".")

    rng, confirmed = random.Random(0), 0
    for _ in range(12):
        heard, told = os.pipe()
        process = child(record_on, confirmed, told)
        os.close(told)
        with open(heard, "rb") as pipe:
            first = pipe.read(1)
            time.sleep(rng.uniform(0, 0.02))
            process.kill()
            process.join()
            confirmed += len(first + pipe.read())
        assert process.exitcode == -signal.SIGKILL
        ids = Sale.open(sale.path).log()["id"].tolist()[1:]
        assert ids == list(map(str, range(len(ids))))
        assert len(ids) - confirmed in (0, 1)  # the last may be stored, but not confirmed
    calm = start(sale.path.with_name("calm.db"))
    for purchase in sale.log()[["purchase tea", "purchase jam"]].to_numpy():
        calm.record(purchase)
    assert sale.prices().tolist() == calm.prices().tolist()


@forks
@pytest.mark.parametrize("room", [0, 0.3, 1])
def test_a_full_disk(sale, room):
    import resource

    def fill():
        limit = int(room * sale.path.stat().st_size)
        resource.setrlimit(resource.RLIMIT_FSIZE, (limit, resource.RLIM_INFINITY))
        t = 0
        with pytest.raises(OSError, match="the disk has room"):  # noqa: PT012
            while sale.record([1, 0], id=t):
                t += 1
        if room < 1:
            with pytest.raises(OSError, match="the disk has room"):
                start(sale.path.with_name("new.db"))
        resource.setrlimit(resource.RLIMIT_FSIZE, (resource.RLIM_INFINITY,) * 2)
        assert sale.status().attrs["served"] == 1 + t
        assert sale.record([1, 0], id=t)
        calm = start(sale.path.with_name("new.db"))
        for _ in range(t + 2):
            calm.record([1, 0])
        assert sale.prices().tolist() == calm.prices().tolist()

    process = child(fill)
    process.join()
    assert process.exitcode == 0


@forks
def test_two_processes_at_once(sale):
    def sell(name):
        till = Sale.open(sale.path)
        for t in range(15):
            till.record([0, 1], id=f"both {t}")
            posted = till.prices()["tea"]
            time.sleep(0.002)
            till.record([1, 0], id=f"{name} {t} at {posted}")

    processes = [child(sell, name) for name in "ab"]
    for process in processes:
        process.join()
        assert process.exitcode == 0
    log = sale.log()
    assert sale.status()["stock"].tolist() == [100_000 - 31, 100_000 - 15]
    own = log[log["id"].str.contains(" at ")]
    assert [float(id.split()[-1]) for id in own["id"]] == own["price tea"].tolist()


def test_create_replaces_nothing(sale, tmp_path):
    (text := tmp_path / "notes.txt").write_text("mine")
    for path in (sale.path, text, tmp_path):
        with pytest.raises(FileExistsError, match="never replaces"):
            start(path)
    assert (len(sale.log()), text.read_text()) == (1, "mine")


def test_open_makes_no_file(tmp_path):
    with pytest.raises(FileNotFoundError, match="no sale at"):
        Sale.open(tmp_path / "s.db")
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("harm", "cause"),
    [
        ("PRAGMA user_version = 2", "Upgrade fisher-gym"),
        ("PRAGMA application_id = 0", "not a sale"),
        ("UPDATE events SET served = 5 WHERE number = 1", "damaged"),
        ("UPDATE events SET stock = zeroblob(16)", "damaged"),
        ("DELETE FROM events WHERE number = 0", "damaged"),
        ("DROP TABLE events", "damaged"),
        ("UPDATE parts SET data = zeroblob(9)", "damaged"),
        (lambda data: data[: len(data) // 2], "damaged"),
        (lambda data: b"tea,jam\n1,2\n" * 20, "not a sale"),
        (lambda data: b"", "empty"),
    ],
)
def test_a_foreign_newer_or_damaged_file_is_refused_and_left_alone(sale, harm, cause):
    if callable(harm):
        sale.path.write_bytes(harm(sale.path.read_bytes()))
    else:
        change(sale.path, harm)
    before = sale.path.read_bytes()
    with pytest.raises(ValueError, match=cause):
        Sale.open(sale.path).record([1, 0])
    assert sale.path.read_bytes() == before


def test_an_object_follows_its_file_when_another_sale_takes_its_place(sale):
    sale.path.unlink()
    Sale.create(sale.path, MARKET, "pacing:k=2", n_buyers=10, capacity=[8, 4])
    sale.record([2, 0], buyers=2)
    assert sale.prices().tolist() == pytest.approx([5 / 6, 5 / 4])


def test_a_file_of_version_1_goes_on(tmp_path):
    sale = Sale.open(shutil.copy(STORED, tmp_path))
    status, log = sale.status(), sale.log()
    assert status["stock"].to_dict() == {"tea": 42, "jam": 23}
    assert status.attrs["expected"] == [50, 70]
    assert status.attrs["deliveries"] == [[30, [0, 9]]]
    assert log[["buyers", "purchase tea", "purchase jam"]].to_numpy().tolist() == [
        [1, 2, 0],
        [12, 9, 4],
        [1, 0, 1],
    ]
    assert not sale.record([9, 4], buyers=12, id="Monday")
    posted = sale.prices()
    sale.record([30, 0], buyers=2)
    assert sale.prices()["tea"] > posted["tea"]
    kinds = [sale.undo()["kind"] for _ in range(7)]
    assert kinds == ["record", "record", "expect", "delivery", "restock", "record", "record"]


def test_prices_and_status_load_no_compiler(sale):
    code = (
        "import sys, fisher_gym; s = fisher_gym.Sale.open(sys.argv[1]); s.prices(); s.status(); "
        "s.log(); s.undo(); sys.exit('numba' in sys.modules)"
    )
    subprocess.run([sys.executable, "-c", code, sale.path], check=True)
