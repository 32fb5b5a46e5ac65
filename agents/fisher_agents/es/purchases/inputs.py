"""From the memory of purchases and the stock to the network's inputs.

Money is counted in mean budgets, and prices in reference prices. `goods` and `market` are one
block's memory, `step` is its working memory, and `b` is its block of weights.
"""

import math
from typing import Any, NamedTuple

from fisher_agents.es.layer import squash
from fisher_agents.es.purchases import columns as at
from fisher_agents.es.purchases.columns import Local, Overall, Public
from fisher_agents.es.purchases.memory import rate, steps
from fisher_gym.core.compiled import lean_kernel
from fisher_gym.core.simd import LaneArray, get, lanes, put


class Outlook(NamedTuple):
    """What the memory and the stock say of the whole market."""

    t: Any  # buyers served
    T: Any  # buyers left
    slow: Any  # the last buyer's weight in the slow averages
    fast: Any
    shares: Any  # the sum of the slow averages of spending
    fast_shares: Any
    lump: Any  # a typical purchase
    largest: Any  # the largest purchase
    doubt: Any  # money that shrinks the excess of a thin good to 0
    money: Any  # what the buyers left will spend, with a reserve
    worth: Any  # of the stock, at the usual prices
    level: Any  # the factor on those prices at which the stock just lasts


class Signs(NamedTuple):
    """Two tests on the money that has come."""

    uneven: Any  # χ² of the goods' spending over its mean, which is 1 if their shares are equal
    missing: Any  # the share of the expected money that has not come
    evidence: Any  # the same, in standard errors


@lean_kernel
def outlook(
    t: Any, T: Any, goods: LaneArray, market: LaneArray, rates: LaneArray, b: int, step: LaneArray
) -> Outlook:
    """Sum over the goods, whose stock is in `step`, and write their usual prices there."""
    slow, fast = steps(rates, b, t, len(goods))
    lump = (get(market, (at.SQUARES,)) + 0.5) / (get(market, (at.TOTAL,)) + 0.5)
    largest = rate(rates, b, at.FIRST_GUARD) / math.sqrt(t + 1.0)
    worth, shares, fast_shares = lanes(0.0), lanes(1e-9), lanes(1e-9)
    for j in range(len(goods)):
        usual = math.exp(get(goods, (j, at.LOG_PRICE)))
        put(step, (j, at.USUAL_PRICE), usual)
        worth += usual * get(step, (j, at.STOCK))
        shares += get(goods, (j, at.SHARE))
        fast_shares += get(goods, (j, at.FAST_SHARE))
        largest = max(largest, get(goods, (j, at.LARGEST)))
    doubt, money = lump * rate(rates, b, at.DOUBT), T + lump * rate(rates, b, at.RESERVE)
    return Outlook(
        t, T, slow, fast, shares, fast_shares, lump, largest, doubt, money, worth, money / worth
    )


@lean_kernel
def signs(now: Outlook, goods: LaneArray, market: LaneArray) -> Signs:
    """Test whether spending is even across goods, and whether it falls short of the known mean."""
    m, total, uneven = len(goods), get(market, (at.TOTAL,)), lanes(0.0)
    for j in range(m):
        surplus = get(goods, (j, at.SPENT)) - total / m
        uneven += m * surplus * surplus
    uneven /= now.lump * (m - 0.9) * (total + 0.01)
    scatter = max(get(market, (at.BUDGET_SQUARES,)) - total * total / max(now.t, 1.0), 0.0)
    short = now.t - total
    return Signs(uneven, short / (now.t + 1.0), short / math.sqrt(scatter + 0.5))


@lean_kernel
def overall_inputs(
    now: Outlook, seen: Signs, public: Public, goods: LaneArray, market: LaneArray, step: LaneArray
) -> Overall:
    """Return the market's inputs, and write each good's excess into `step`."""
    m, lump = len(goods), now.lump
    per_worth, per_share = 1.0 / now.worth, 1.0 / now.shares
    dispersion = skew = lanes(0.0)
    for j in range(m):
        need = get(step, (j, at.USUAL_PRICE)) * get(step, (j, at.STOCK)) * per_worth
        share = get(goods, (j, at.SHARE)) * per_share
        excess = math.log((share + now.doubt * now.slow) / (need + now.doubt * now.slow))
        put(step, (j, at.EXCESS), excess)
        dispersion += (share - need) * excess
        skew += share * share
    variance = get(market, (at.VARIANCE,)) + lump
    return Overall(
        one=lanes(1.0),
        missing=4.0 * squash(seen.missing),
        evidence=3.0 * squash(0.25 * seen.evidence),
        uneven=3.0 * squash(0.5 * seen.uneven),
        elasticity=2.0 * squash(0.4 * (get(market, (at.COVARIANCE,)) / variance)),
        elasticity_doubt=2.0 * lump / variance,
        clock=2.0 * now.t / public.n - 1.0,
        early=2.0 * math.sqrt(m / (m + now.t)),
        late=2.0 * math.sqrt(m * lump / (m * lump + now.T)),
        last=2.0 / math.sqrt(now.T),
        goods=lanes(min(math.log(m), 4.0) - 2.0),
        dispersion=2.0 * squash(2.0 * dispersion / (m * lump * now.slow)) - 1.0,
        skew=2.0 * squash(0.5 * (m * skew - 1.0)),
        lump=2.0 * squash(0.5 * math.log(lump)),
        largest=2.0 * squash(0.5 * math.log(now.largest / lump)),
        level=2.0 * squash(math.log(now.level)),
        substitution=lanes(public.substitution - 1.0),
        hard=lanes(2.0 * public.hard),
        cap=lanes(min(math.log(public.cap / (2 * m)), 2.0)),
    )


class Gaps(NamedTuple):
    """Logs of ratios, each of which says that a good's price should rise."""

    excess: Any  # its share of spending, over its share of the stock's value
    recent: Any  # the same, by the fast averages
    behind: Any  # an even share of the money to come, over its stock
    paced: Any  # the price at which its stock is worth an even share, over its price


@lean_kernel
def gaps(now: Outlook, goods: LaneArray, step: LaneArray, j: int) -> Gaps:
    """Return good `j`'s gaps."""
    m, z, usual = len(goods), get(step, (j, at.STOCK)), get(step, (j, at.USUAL_PRICE))
    value = now.level * usual * z
    share, need = get(goods, (j, at.FAST_SHARE)) * (1.0 / now.fast_shares), usual * z * now.level
    doubt, fast = now.doubt, now.fast
    return Gaps(
        excess=get(step, (j, at.EXCESS)),
        recent=math.log((share + doubt * fast) / (need / now.money + doubt * fast)),
        behind=math.log((now.level * usual * now.T / m + doubt) / (value + doubt)),
        paced=math.log((now.money / m + 0.3 * now.lump) / (value + 0.3 * now.lump)),
    )


@lean_kernel
def thinness(now: Outlook, money: Any) -> Any:
    """Return 1 for no money, falling as the root of the number of typical purchases in it."""
    return math.sqrt(now.lump / (now.lump + money))


@lean_kernel
def local_inputs(now: Outlook, gap: Gaps, thin: Any, goods: LaneArray, j: int) -> Local:
    """Return good `j`'s inputs."""
    log_price = get(goods, (j, at.LOG_PRICE))
    return Local(
        excess=2.0 * squash(gap.excess),
        recent=2.0 * squash(gap.recent),
        behind=2.0 * squash(gap.behind),
        trend=2.0 * squash(get(goods, (j, at.FAST_LOG_PRICE)) - log_price),
        price=2.0 * squash(0.5 * (log_price + math.log(now.level))),
        thin=3.0 * thin - 1.0,
        unseen=3.0 * thinness(now, get(goods, (j, at.SPENT))) - 1.0,
        largest=2.0 * get(goods, (j, at.LARGEST)) / now.largest - 1.0,
    )
