"""Users' tables, dicts and OR-Library files, and `solve --env`."""

import json
import re

import gymnasium as gym
import numpy as np
import pandas as pd
import pytest
from typer.testing import CliRunner

from fisher_gym.cli.main import app
from fisher_gym.core.registry import make_problem

LP, COUPON, POWER, BANDIT = (
    f"{name}-v0" for name in ("OnlineLP", "CouponBudget", "ElectricityMarket", "BanditKnapsack")
)
# The second problem's best is all of order 0 and half of order 2, which is worth 10 + 3.
ORLIB = " 2\n 1 1 5\n 5\n 1\n 1\n 3 2 10\n 10 4\n 6\n 1 2 2\n 1 1 0\n 2 5\n"


@pytest.fixture
def file(tmp_path):
    def write(text, name="market.csv"):
        (tmp_path / name).write_bytes(text if isinstance(text, bytes) else text.encode())
        return str(tmp_path / name)

    return write


def solve(*words):
    result = CliRunner().invoke(app, ["solve", "--env", *words], catch_exceptions=False)
    return json.loads(result.stdout) if "--json" in words else result.stdout


@pytest.mark.parametrize(
    "text",
    [
        ORLIB,
        ORLIB.replace("\n", "\r\n") + "\x1a",
        ORLIB.replace("\n", "\t"),
        ORLIB.encode("utf-16"),
    ],
)
def test_solve_gives_the_lp_value_of_an_or_library_instance(file, text):
    path = file(text, "mknap.txt")
    found = solve(LP, path, "--instance", "1", "--json")
    assert (found["value"], found["x"], found["prices"]) == (13, [1, 0, 0.5], [3, 0])
    assert "Optimal value 5." in solve(LP, path, "--instance", "0")


def test_an_or_library_instance_arrives_once_in_random_order(file):
    env = gym.make(LP, market=file(ORLIB, "mknap.txt"), instance=1, reveal=True)
    assert list(env.reset(seed=0)[0]) == [2, 5, 0]
    steps = [env.step([0, 0]) for _ in range(3)]
    assert sorted(step[4]["bid"] for step in steps) == [4, 6, 10]
    assert steps[-1][2]
    assert list(env.unwrapped.problem.optimum(np.arange(2, dtype=np.uint64))) == [13, 13]


@pytest.mark.parametrize(
    ("text", "instance", "message"),
    [
        (ORLIB, None, "holds 2 problems. Choose an instance from 0 to 1.*--set instance=1"),
        (ORLIB, 2, "Choose an instance from 0 to 1"),
        (ORLIB, -1, "instance must be a whole number"),
        (ORLIB[:-4], 0, "ends inside problem 1 of the 2"),
        (ORLIB + "7", 0, "line 12: numbers go on after the 2 problems"),
        (ORLIB.replace("10 4", "10 4,5"), 0, "line 7: '4,5' is not a number"),
        (ORLIB.replace("10 4", "10 -4"), 0, "line 7: '-4' is not a number from 0"),
        (ORLIB.replace("3 2 10", "3.5 2 10"), 0, "line 6: problem 1 must start with"),
        ("1 99999999999 99999999999 0", 0, "truncated"),
    ],
)
def test_a_bad_or_library_file_is_refused(file, text, instance, message):
    with pytest.raises(ValueError, match=message):
        make_problem(LP, market=file(text, "mknap.txt"), instance=instance)


def test_orders_load_from_a_table_with_a_capacity_row(file):
    path = file("order,wood,bid,iron,count\na,1,10,1,1\nb,2,4,1,1\nc,1,3,,2\ncapacity,2,,5,\n")
    found = solve(LP, path, "--json")
    assert (found["value"], found["resources"]) == (13, ["wood", "iron"])
    assert solve(LP, path, "--capacity", "9,9", "--json")["value"] == 20


def test_coupon_values_load_from_a_table_with_costs_in_a_row_or_a_keyword(file):
    values = "customer;small;large\nAnn;3;4\nBo;1;4,5\n"
    with_row = solve(COUPON, file(values + "Cost;1;3\n"), "--capacity", "2.5", "--json")
    assert (with_row["value"], with_row["prices"]) == (3 + 4.5 / 2, [1.5])
    assert with_row["x"] == [[1, 0], [0, 0.5]]
    words = COUPON, file(values), "--capacity", "2.5", "--set", "costs=[1,3]"
    assert solve(*words, "--json") == with_row
    assert "large" in solve(*words)


def test_suppliers_and_demand_load_from_tables(file):
    suppliers = file("supplier,linear,quadratic,capacity\nhydro,1,0.5,2\ngas,3,1,9\n")
    demand = file("day,hour,demand,note\nMon,0,1,\nMon,1,3,cold\n", "load.csv")
    found = solve(POWER, suppliers, "--set", f"demand={demand}", "--json")
    assert (found["value"], found["clearing_prices"], found["production"]) == (9.5, [2, 5], [3, 1])
    env = gym.make(POWER, market=pd.read_csv(suppliers), demand=pd.read_csv(demand), replay=True)
    assert [env.reset()[0][0], env.step([2])[0][0]] == [1, 3]


def test_a_column_of_order_numbers_is_no_resource(file):
    assert make_problem(LP, market=file("bid,order,wood\n5,1,1\n6,2,1\n"), capacity=1).names == (
        "wood",
    )


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("day,demand\nMon,1\nTue,2\nTotal,3\n", "line 4: 'Total' looks like a row of totals"),
        ("day,demand\nMon,1\nTue,\n", "line 3, column 'demand': the value is 0 or empty"),
        ("day,MW\nMon,1\n", "has no column 'demand'.*headings are 'day', 'MW'"),
        ("demand,Load (MW)\n1,1\n", "second column of demand"),
        *[(f"demand,{name}\n1,1\n", "repeat a row") for name in ("probability", "Count", "weight")],
    ],
)
def test_a_bad_demand_table_is_refused(file, text, message):
    with pytest.raises(ValueError, match=message):
        make_problem(POWER, demand=file(text))


@pytest.mark.parametrize("first", ["Order No", "order_number", "Order #", "Booking Nr."])
@pytest.mark.parametrize("last", ["", "Capacities,,2,5\n", "Capacity (t):,,2,5\n"])
def test_orders_are_read_under_labels_as_people_write_them(file, first, last):
    path = file(f"{first},Bid (€),wood,iron\n1,10,1,1\n2,4,2,1\n3,6,2,0\n{last}")
    found = solve(LP, path, "--json", *([] if last else ["--capacity", "2,5"]))
    assert (found["value"], found["resources"]) == (13, ["wood", "iron"])


def test_labels_may_carry_units_and_numbers(file):
    coupons = make_problem(COUPON, market=file("id,a,b\nAnn,3,4\nCost ($),1,3\n"), capacity=1)
    assert (coupons.market.costs.tolist(), coupons.market.values.tolist()) == ([1, 3], [[3, 4]])
    arms = make_problem(BANDIT, market=file("reward1,reward2,a\n1,0.5,1\n"), capacity=1).market
    assert (arms.rewards.tolist(), arms.resources) == ([[1, 0.5]], ("a",))
    demand = file("Load (MW),Context (°C)\n1,20\n3,25\n", "load.csv")
    grid = make_problem(POWER, market=file("quadratic,Capacity (MW)\n1,4\n"), demand=demand).market
    assert (grid.capacity.tolist(), grid.periods.tolist()) == ([[4]], [[1, 20], [3, 25]])


def test_one_demand_meets_each_of_the_markets_contexts():
    own, grid = (make_problem(POWER, market="varying-costs", demand=d).market for d in (None, 1.2))
    assert grid.periods.tolist() == [[1.2, context] for context in own.context]


def test_a_file_of_one_problem_needs_no_count(file):
    assert solve(LP, file(ORLIB[ORLIB.index(" 3 2 10") :], "one.txt"), "--json")["value"] == 13


def test_the_same_options_serve_every_problem(file):
    orders = file("ref,offer,wood,floor\n7,10,1,3\n9,4,NA,2\n")
    read = ["buyer=ref", "value=offer", "ignore=floor", "missing=NA"]
    words = [word for option in read for word in ("--read", option)]
    assert solve(LP, orders, "--capacity", "0.5", "--json", *words)["value"] == 9
    long = file("who,offer,lift\nAnn,small,3\nAnn,large,4\nBo,large,5\n")
    coupons = make_problem(COUPON, market=long, costs=[1, 3], capacity=1, read={"good": "offer"})
    assert coupons.market.values.tolist() == [[3, 4], [0, 5]]
    read = {"value": "ctr", "goods": "money"}
    arms = make_problem(BANDIT, market=file("ctr,money,x\n0.5,1,7\n"), capacity=1, read=read)
    assert (arms.market.rewards.tolist(), arms.market.resources) == ([[0.5]], ("money",))
    read = {"names": ["linear", "quadratic"], "demand": {"value": "MW"}}
    grid = make_problem(POWER, market=file("1,2\n"), demand=file("h,MW\n0,3\n", "d.csv"), read=read)
    assert (grid.market.quadratic.tolist(), grid.market.demand.tolist()) == ([[2]], [3])
    assert make_problem(POWER, **grid.keywords()).keywords() == grid.keywords()
    with pytest.raises(ValueError, match=r"--read demand\.value=HEADING"):
        make_problem(POWER, demand=file("h,MW\n0,3\n"))


def test_a_forecast_is_read_as_the_market_unless_it_has_options_of_its_own(file):
    june, may = file("a,b\n7,1\n2,3\n"), file("a,b,age\n1,7,30\n", "may.csv")
    with pytest.raises(ValueError, match=r"--read forecast\.ignore=age"):
        make_problem(market=june, forecast=may)
    read = {"missing": 7, "forecast": {"ignore": "age"}}
    problem = make_problem(market=june, forecast=may, read=read)
    assert problem.keywords()["market"]["utilities"] == [[0, 1], [2, 3]]
    assert problem.keywords()["forecast"]["utilities"] == [[1, 0]]
    with pytest.raises(ValueError, match="no table, so missing cannot apply"):
        make_problem(market="default", read={"missing": 7})


def test_arms_load_from_a_table(file):
    path = file("arm,reward north,reward south,money\nradio,0.5,0.25,0.5\nweb,0,0.5,1\n")
    found = solve(BANDIT, path, "--capacity", "100", "--json")
    assert (found["value"], found["arms"], found["pulls"]) == (150, ["radio", "web"], [200, 0])
    assert make_problem(BANDIT, market=path, capacity=9).market.parties == ("north", "south")


@pytest.mark.parametrize("env_id", [LP, COUPON, POWER, BANDIT])
def test_every_market_is_saved_and_versioned_alike(tmp_path, env_id):
    market, path = make_problem(env_id).market, tmp_path / "market.toml"
    market.save(path)
    assert make_problem(env_id, market=path).market.to_dict() == market.to_dict()
    with pytest.raises(ValueError, match=r"version 2.*Upgrade"):
        make_problem(env_id, market=market.to_dict() | {"version": 2})


@pytest.mark.parametrize("env_id", [LP, COUPON, POWER, BANDIT])
def test_a_market_survives_json_and_the_recorded_keywords(file, env_id):
    market = make_problem(env_id).market.to_dict()
    problem = make_problem(env_id, market=file(json.dumps(market), "market.json"), horizon=30)
    keywords = json.loads(json.dumps(problem.keywords()))
    assert keywords["market"] == {k: v for k, v in market.items() if k not in ("suppliers", "arms")}
    assert make_problem(env_id, **keywords).keywords() == keywords


@pytest.mark.parametrize(
    ("env_id", "header"),
    [(LP, "bid,wood"), (COUPON, "a,b"), (POWER, "linear,quadratic"), (BANDIT, "reward,wood")],
)
@pytest.mark.parametrize("rows", ["1,1\n1,NA\n", "1,1\n1\n1,1\n", "1,1\n1,cheap\n", ""])
def test_a_bad_table_gets_the_error_that_a_market_gets(file, env_id, header, rows):
    path = file(f"{header}\n{rows}")
    with pytest.raises(ValueError, match=r"market\.csv") as ours:
        make_problem(env_id, market=path)
    with pytest.raises(ValueError, match=r"market\.csv") as fishers:
        make_problem(market=path)
    assert str(ours.value).splitlines()[0] == str(fishers.value).splitlines()[0]
    assert re.match("A table of .* needs a column", str(ours.value).splitlines()[-1])


@pytest.mark.parametrize(
    ("env_id", "market", "keywords", "message"),
    [
        (LP, "price,wood\n1,1\n", {}, "needs a column 'bid'"),
        (LP, "bid,wood\n1,-1\n", {}, "line 2, column 'wood': the value is negative"),
        (LP, "bid,wood\n1,1\n", {}, "Pass capacity"),
        (LP, "bid,wood\n1,1\n", {"capacity": 0}, "resource 'wood' is 0"),
        (LP, "bid,wood\n0,1\n", {"capacity": 1}, "Every value that can arrive is 0"),
        (LP, {"bids": [1, 2], "bundles": [[1]]}, {}, r"a row per order \(2\)"),
        (LP, {"bids": [1, np.nan], "bundles": [1, 1]}, {}, r"bids\[1\] is missing"),
        (LP, {"bids": [1, "2"], "bundles": [1, 1]}, {}, r"bids\[1\] is '2'. It must be a number"),
        (LP, {"bids": [1, 2], "bundles": [[1], [1, 2]]}, {}, r"bundles\[1\] has 2 numbers"),
        (LP, {"bid": [1]}, {}, "Did you mean 'bids'"),
        (LP, {"bids": [1]}, {}, "lacks 'bundles'"),
        (LP, {"bids": [1], "bundles": [1], "capacity": 1}, {"horizon": 2}, "arrivals='iid'"),
        (LP, "defualt", {}, "Did you mean 'default'"),
        (LP, "default", {"instance": 1}, "single instance"),
        (LP, "default", {"arrivals": "random"}, "Did you mean 'random-order'"),
        (LP, "default", {"horizon": 10**9}, "above the limit"),
        (COUPON, "a,b\n1,2\n", {"capacity": 1}, "no costs"),
        (COUPON, "a,b\n1,2\n", {"costs": [1, 0]}, "coupon 'b' is 0"),
        (COUPON, "a,cost\n1,2\n", {}, "not to be coupons: 'cost'"),
        (POWER, "linear\n1\n", {}, "needs a column 'quadratic'"),
        (POWER, "quadratic,capcity\n1,1\n", {}, "'capcity'. Rename any.*'capacity'"),
        (POWER, "quadratic\n1\n", {}, "no demand"),
        (POWER, "default", {"demand": 4}, "can produce only 3.3"),
        (POWER, "default", {"demand": [1, 0]}, r"demand\[1\] is 0"),
        (POWER, "default", {"price_cap": 0.1}, "Raise price_cap"),
        (POWER, "varying-costs", {"demand": [1, 0.5]}, "512 periods.*'demand' and 'context'"),
        (POWER, "default", {"demand": "1,2"}, r"demand=\[1,2\]"),
        (COUPON, "a,b\n1,2\n", {"costs": "1,3"}, r"costs=\[1,3\]"),
        *[(env, "default", {"capacity": "5,6"}, r"capacity=\[5,6\]") for env in (LP, BANDIT)],
        (LP, "price,wood\n1,1\n", {}, "headings are 'price', 'wood'"),
        (LP, "bid,Bid (€),wood\n1,1,1\n", {}, "second column of bid"),
        *[
            (LP, f"order,bid,wood\nA,5,1\n{name},0,2\n", {}, "line 3: .* order. .*'capacity'")
            for name in ("Available", "Limit", "RHS", "Inventory (t)", "Total stock", "budget")
        ],
        (LP, "order,bid,wood\nA,5,1\nVorrat,,2\n", {}, "line 3, column 'bid' is empty"),
        (LP, "order,bid,a,b\nA,5,1,1\ncapacity,,2,\n", {}, "csv, line 3, column 'b'.* empty"),
        (COUPON, "id,a,b\nAnn,3,4\ncost,,3\n", {}, "csv, line 3, column 'a'.* empty"),
        (COUPON, "id,a,b\nAnn,3,4\ncost,1,3\nCost ($),1,2\n", {}, "line 4 is a second row"),
        (COUPON, "id,a,b\nAnn,3,4\ncost,1,3\nbudget,2.5,\n", {}, "line 4: .*--capacity"),
        (COUPON, "id,a,b\nAnn,3,4\nUnit cost,1,3\n", {}, "line 3: .*row named 'cost'"),
        *[
            (BANDIT, f"arm,reward,a\nweb,1,1\n{name},,0.3\n", {}, "line 3.* arm. .*--capacity")
            for name in ("budget", "supply", "Vorrat")
        ],
        (BANDIT, "arm,reward,a\nweb,1,1\nweb,1,0\n", {}, "arm.*'web'"),
        (BANDIT, "reward,mean reward,a\n1,1,1\n", {}, "not to be resources: 'mean reward'"),
        (BANDIT, "reward,wood\n2,1\n", {}, "line 2, column 'reward': the value is 2"),
        (BANDIT, "default", {"capacity": 0.5}, "less than the unit"),
        (BANDIT, "default", {"objective": "nash"}, "linear, geometric"),
    ],
)
def test_bad_input_gets_its_cause_and_fix(file, env_id, market, keywords, message):
    with pytest.raises(ValueError, match=message):
        make_problem(env_id, market=file(market) if "\n" in market else market, **keywords)
