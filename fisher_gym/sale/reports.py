"""A sale's status and its log, which need neither its market nor its policy."""

import itertools

import numpy as np
import pandas as pd

from fisher_gym.core.arrays import Floats
from fisher_gym.fisher.conditions.definition import Lots
from fisher_gym.fisher.purchase_log import log_frame
from fisher_gym.sale.events import RECORD, Event
from fisher_gym.sale.file import SaleFile
from fisher_gym.sale.plan import open_ended

RECENT = 100  # buyers, over whom the pace of sales is measured


def by_good(goods: list[str]) -> pd.Index:
    """Return the index of a table with a row per good."""
    return pd.Index(goods, name="good")


def status(file: SaleFile) -> pd.DataFrame:
    """Return each good's stock, price, pace and how long it lasts, with the rest in `attrs`."""
    last, lots = file.last(), open_ended(file.terms, file.arrivals()).lots()
    expected = (last.fewest + last.most) / 2
    pace = _pace(file, last) if last.served else lots.amounts.sum(axis=0) / expected
    table = pd.DataFrame(
        {
            "stock": last.stock,
            "price": last.prices,
            "pace": pace,
            "lasts": _lasts(last, lots, pace),
        },
        by_good(file.terms.goods),
    )
    table.attrs = {
        "policy": file.terms.policy,
        "served": last.served,
        "expected": [last.fewest, last.most],
        "guessed": last.review < last.most,
        "deliveries": [
            [int(t), amounts.tolist()]
            for t, amounts in zip(lots.opens, lots.amounts, strict=True)
            if t > last.served
        ],
    }
    return table


def log(file: SaleFile) -> pd.DataFrame:
    """Return the records, each with the stock before it."""
    pairs = itertools.pairwise(file.events(0, file.last().number + 1))
    stocked = [(before.stock, event) for before, event in pairs if event.kind == RECORD]
    records = [record for _, record in stocked]
    return log_frame(
        file.terms.goods,
        prices=np.where([r.offered for r in records], [r.paid for r in records], np.nan),
        purchases=np.array([r.amounts for r in records]),
        buyers=np.array([r.buyers for r in records], int),
        stock=np.array([stock for stock, _ in stocked]),
        labels={"id": [r.id for r in records], "time": [r.time for r in records]},
    )


def _pace(file: SaleFile, last: Event) -> Floats:
    """Return what a buyer took on average, in the latest records that cover `RECENT` buyers."""
    taken, buyers = np.zeros(len(last.stock)), 0
    for event in map(file.event, range(last.number, 0, -1)):
        if event.kind == RECORD:
            taken, buyers = taken + event.amounts, buyers + event.buyers
        if buyers >= min(RECENT, last.served):
            break
    return taken / buyers


def _lasts(last: Event, lots: Lots, pace: Floats) -> Floats:
    """Return after how many more buyers the stock on hand is sold or expired, at this pace."""

    def buyers_for(stock: Floats) -> Floats:
        return np.divide(stock, pace, out=np.where(stock > 0, np.inf, 0.0), where=pace > 0)

    lasts, newer = buyers_for(last.stock.clip(min=0)), np.zeros(len(pace))
    for lot in np.flatnonzero((lots.opens <= last.served) & (last.served < lots.closes))[::-1]:
        if lots.closes[lot] < lots.most:  # when it expires, at most the newer lots are left
            lasts = np.minimum(lasts, lots.closes[lot] - last.served + buyers_for(newer))
        newer = newer + lots.amounts[lot]
    return lasts
