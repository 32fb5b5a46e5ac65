"""A log with dates, replayed with a price for each day."""

import datetime as dt
import itertools
import json

import gymnasium as gym
import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import fisher_gym
from fisher_gym import Market
from fisher_gym.fisher.problem import FisherProblem

WHEN = pd.to_datetime(
    ["2024-01-30 09:05", "2024-01-30 23:40", "2024-01-30 11:00", "2024-02-01 00:10"]
    + ["2024-02-05 13:00"] * 2
)
LOG = pd.DataFrame(
    {
        "date": WHEN,
        "name": ["Ann", "Bo", "Cy", "Ann", "Bo", "Di"],
        "tea": [3, 1, 2, 4, 1, 5],
        "jam": [1, 4, 2, 1, 3, 2],
    }
)
SECONDS = (WHEN - pd.Timestamp(0)).total_seconds().astype(int)
LAYOUTS = [
    *("%Y-%m-%d", "%Y-%m-%dT%H:%M:%SZ", "%Y-%m-%d %H:%M:%S.%f-08:00", "%Y/%m/%d", "%Y%m%d"),
    *("%d/%m/%Y", "%m/%d/%Y %I:%M %p", "%d.%m.%y %H:%M", "%d-%b-%y", "%A, %B %d, %Y"),
]
SPELLINGS = {layout: WHEN.strftime(layout) for layout in LAYOUTS}
SPELLINGS |= {"Excel": SECONDS / 86400 + 25569, "Unix": SECONDS, "Unix, in ms": SECONDS * 1000}


def lengths(market, period="day", **keywords):
    """Return how many buyers each step serves."""
    env = gym.make("FisherMarket-v0", market=market, replay=True, price_period=period, **keywords)
    served, ended = [env.reset()[0][-1]], False
    while not ended:
        observation, _, ended, *_ = env.step(env.action_space.high)
        served.append(observation[-1])
    return np.diff(served).tolist()


@pytest.mark.parametrize("dates", SPELLINGS.values(), ids=SPELLINGS)
def test_every_spelling_gives_the_same_days(tmp_path, dates):
    LOG.assign(date=dates).to_csv(path := tmp_path / "log.csv", index=False)
    assert lengths(path) == [3, 1, 2]
    market = Market.load(path, date="date")
    assert market.goods == ("tea", "jam")
    assert market.to_dict()["arrival_dates"] == WHEN.strftime("%Y-%m-%d").tolist()


def test_frames_workbooks_markets_and_their_files(tmp_path):
    LOG.to_excel(tmp_path / "log.xlsx", index=False)
    LOG.to_parquet(tmp_path / "log.parquet")
    Market.load(LOG, date="date").save(tmp_path / "log.toml")
    zoned = LOG.assign(date=WHEN.tz_localize("America/Denver"))
    frames = [LOG, zoned, LOG.set_index("date"), LOG.drop(columns="date").set_index(WHEN)]
    listed = Market(utilities=LOG[["tea", "jam"]].to_numpy(), arrival_dates=LOG.date)
    markets = [Market.load(LOG), Market.load(LOG, ignore="date"), Market(utilities=LOG), listed]
    for source in [*tmp_path.iterdir(), *frames, *markets, Market.load(LOG).replace(supply=2)]:
        assert lengths(source) == [3, 1, 2]


@given(st.lists(st.tuples(st.integers(0, 40), st.integers(0, 3)), min_size=1, max_size=20))
def test_periods_follow_the_calendar(rows):
    gaps, counts = zip(*rows, (1, 1), strict=True)
    days = [dt.date(1999, 11, 20) + dt.timedelta(int(d)) for d in np.cumsum(gaps)]
    market = Market(utilities=np.ones((len(days), 1)), counts=counts, arrival_dates=days)
    periods = {
        "day": lambda day: day,
        "week": lambda day: day.isocalendar()[:2],
        "month": lambda day: (day.year, day.month),
        "quarter": lambda day: (day.year, (day.month - 1) // 3),
        "year": lambda day: day.year,
    }
    for period, key in periods.items():
        groups = itertools.groupby(np.repeat(days, counts), key)
        assert market.buyers_by(period) == [len(list(group)) for _, group in groups]


def test_rows_that_are_left_out_take_their_dates_along():
    log = LOG.assign(tea=[3, 0, 2, 4, 1, 5], jam=[1, 0, 2, 1, 3, 2])
    assert lengths(log, read={"drop_empty": True, "ignore": ["Di"]}) == [2, 1, 1]
    assert lengths(LOG, n_buyers=5) == [3, 1, 1]


def test_in_a_long_table_a_buyer_arrives_anew_each_day():
    long = LOG.melt(["date", "name"], var_name="good").rename(columns={"name": "buyer"})
    problem = FisherProblem(long, replay=True, price_period="day")
    assert problem.conditions.periods == (3, 1, 2)
    assert problem.market.utilities.tolist() == LOG[["tea", "jam"]].to_numpy().tolist()
    with pytest.raises(ValueError, match="come again on other days, add --read date="):
        Market.load(long)
    with pytest.raises(ValueError, match="the rows of 'Ann' have several dates"):
        lengths(Market.load(long.iloc[[0, 1, 7, 9]]))


def test_an_ambiguous_order_is_asked_for():
    log = LOG.assign(date=["01/02/2024"] * 3 + ["01/03/2024"] * 3)
    with pytest.raises(ValueError, match=r"ambiguous. For 2024-02-01, .* --read dayfirst=True"):
        lengths(log, "month")
    assert lengths(log, "month", read={"dayfirst": True}) == [3, 3]
    assert lengths(log, "month", read={"dayfirst": False}) == [6]


FAULTS = {
    "arrival 3 is dated 2024-02-01, but follows one dated 2024-02-05": LOG[::-1],
    "row 2, column 'date': the date is empty": LOG.assign(date=WHEN.where(LOG.name != "Cy")),
    "row 5, .*'2024-13-01' is no date": LOG.assign(date=["2024-01-01"] * 5 + ["2024-13-01"]),
    "row 3, .* order of the others": LOG.assign(date=["13/01/2024"] * 3 + ["01/14/2024"] * 3),
    "dates in 'date', 'born'": LOG.assign(born="1980-05-06"),
    "no column of dates|has no dates": LOG.drop(columns="date"),
}


@pytest.mark.parametrize(("message", "log"), FAULTS.items(), ids=range(len(FAULTS)))
def test_faulty_dates_matter_only_to_a_calendar(message, log):
    market = Market.load(log)
    assert "arrival_dates" not in market.to_dict()
    for source in (log, market):
        with pytest.raises(ValueError, match=message):
            lengths(source)


def test_keywords_that_cannot_apply():
    with pytest.raises(ValueError, match="Add --replay"):
        FisherProblem(LOG, price_period="day")
    with pytest.raises(ValueError, match=r"'daily'.*day"):
        lengths(LOG, "daily")
    with pytest.raises(ValueError, match="has no dates"):
        lengths({"utilities": [[1]]})
    with pytest.raises(ValueError, match="a date for each of the 1 rows"):
        Market(utilities=[[1]], arrival_dates=WHEN)
    with pytest.raises(ValueError, match="option date has no meaning"):
        gym.make("OnlineLP-v0", market=LOG, read={"date": "date"})


def test_a_tuned_run_with_a_forecast_is_repeated_by_its_record(tmp_path):
    keywords = {"replay": True, "price_period": "day", "read": {"date": "date"}}
    forecast = LOG[["tea", "jam"]]
    result = fisher_gym.compare(
        ["pacing:tuned,effort=0.02"], market=LOG, forecast=forecast, **keywords
    )
    assert "price_period=day" in str(result)
    result.save(tmp_path / "report")
    text = (tmp_path / "report" / "run.json").read_text()
    assert "2024-01" not in text
    arguments = json.loads(text)["arguments"]
    assert arguments["price_period"] == [3, 1, 2]
    assert fisher_gym.compare(**arguments).table.shortfall.equals(result.table.shortfall)
