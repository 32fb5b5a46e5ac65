"""From the memory of purchases and the stock to the network's inputs.

Money is counted in mean budgets, and prices in reference prices. `goods` and `market` are one
block's memory, `step` is its working memory, and `b` is its block of weights.
"""

import math
from typing import Any, NamedTuple

from fisher_agents.es.layer import squash
from fisher_agents.es.purchases import columns as at
from fisher_agents.es.purchases.columns import Local, Overall, Public
from fisher_agents.es.purchases.memory import mobility, noisiness, rate, steps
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
    sale: Any  # the same, with hardly any prior
    mobility: Any
    log_noise: Any
    grain: Any  # a typical purchase, less the part that the expected shares foretell
    largest: Any  # the largest purchase
    doubt: Any  # money that shrinks the excess of a thin good to 0
    money: Any  # what the buyers left will spend, with a reserve
    worth: Any  # of the stock, at the usual prices
    level: Any  # the factor on those prices at which the stock just lasts


class Signs(NamedTuple):
    """Three tests on the money that has come."""

    uneven: Any  # χ² of the goods' spending over its mean, which is 1 if their shares are equal
    missing: Any  # the share of the expected money that has not come
    evidence: Any  # the same, in standard errors
    heavy: Any  # the share of the money that is beyond ordinary budgets, whether it has come or not
    heavy_evidence: Any
    variety: Any  # the variance of ordinary budgets


@lean_kernel
def outlook(
    t: Any, T: Any, goods: LaneArray, market: LaneArray, rates: LaneArray, b: int, step: LaneArray
) -> Outlook:
    """Sum over the goods, whose stock is in `step`, and write their usual prices there."""
    log_noise, noise = noisiness(t, market, rates, b)
    slow, fast = steps(rates, b, t, len(goods) * noise)
    lump = (get(market, (at.SQUARES,)) + 0.5) / (get(market, (at.TOTAL,)) + 0.5)
    sale = (get(market, (at.SQUARES,)) + 0.02) / (get(market, (at.TOTAL,)) + 0.02)
    largest = rate(rates, b, at.FIRST_GUARD) / math.sqrt(t + 1.0)
    worth, shares, fast_shares = lanes(0.0), lanes(1e-9), lanes(1e-9)
    for j in range(len(goods)):
        usual = math.exp(get(goods, (j, at.LOG_PRICE)))
        put(step, (j, at.USUAL_PRICE), usual)
        worth += usual * get(step, (j, at.STOCK))
        shares += get(goods, (j, at.SHARE))
        fast_shares += get(goods, (j, at.FAST_SHARE))
        largest = max(largest, get(goods, (j, at.LARGEST)))
    grain, money = lump * noise, T + lump * rate(rates, b, at.RESERVE)
    doubt, level = grain * rate(rates, b, at.DOUBT), money / worth
    return Outlook(
        t, T, slow, fast, shares, fast_shares, lump, sale, mobility(goods, market), log_noise,
        grain, largest, doubt, money, worth, level,
    )  # fmt: skip


@lean_kernel
def signs(now: Outlook, goods: LaneArray, market: LaneArray) -> Signs:
    """Test whether spending is even across goods, and whether it falls short of the known mean."""
    m, total, uneven = len(goods), get(market, (at.TOTAL,)), lanes(0.0)
    for j in range(m):
        surplus = get(goods, (j, at.SPENT)) - total / m
        uneven += m * surplus * surplus
    uneven /= now.grain * (m - 0.9) * (total + 0.01)
    missing, evidence, _ = _shortage(now.t, total, get(market, (at.BUDGET_SQUARES,)))
    cut_total, cut_squares = get(market, (at.CUT_TOTAL,)), get(market, (at.CUT_SQUARES,))
    heavy, heavy_evidence, variety = _shortage(now.t, cut_total, cut_squares)
    return Signs(uneven, missing, evidence, heavy, heavy_evidence, variety)


@lean_kernel
def _shortage(t: Any, total: Any, squares: Any) -> tuple[Any, Any, Any]:
    """Return how far `t` numbers' mean is below 1, that in standard errors, and their variance."""
    scatter = max(squares - total * total / max(t, 1.0), 0.0)
    return (t - total) / (t + 1.0), (t - total) / math.sqrt(scatter + 0.5), scatter / (t + 1.0)


@lean_kernel
def overall_inputs(
    now: Outlook, seen: Signs, public: Public, goods: LaneArray, market: LaneArray, step: LaneArray
) -> Overall:
    """Return the market's inputs, and write each good's excess into `step`."""
    m, lump = len(goods), now.lump
    per_worth, per_share = 1.0 / now.worth, 1.0 / now.shares
    dispersion = skew = peaks = unsold = lanes(0.0)
    for j in range(m):
        need = get(step, (j, at.USUAL_PRICE)) * get(step, (j, at.STOCK)) * per_worth
        share = get(goods, (j, at.SHARE)) * per_share
        excess = math.log((share + now.doubt * now.slow) / (need + now.doubt * now.slow))
        put(step, (j, at.EXCESS), excess)
        dispersion += (share - need) * excess
        skew += share * share
        peaks += get(goods, (j, at.SPENT)) * get(goods, (j, at.LARGEST))
        unsold += 0.01 / (0.01 + get(goods, (j, at.SPENT)))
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
        mobility=2.0 * now.mobility,
        noise=2.0 * squash(0.5 * now.log_noise),
        variety=2.0 * squash(6.0 * seen.variety) - 1.0,
        steady=4.0 * (get(market, (at.SQUARES,)) + 0.5) / (peaks + 0.5) - 3.0,
        sorted=3.0 * (peaks + 0.5) / (now.largest * get(market, (at.TOTAL,)) + 0.5) - 2.0,
        unsold=3.0 * unsold / m,
        heavy=4.0 * squash(seen.heavy),
        heavy_evidence=3.0 * squash(0.25 * seen.heavy_evidence),
    )


class Gaps(NamedTuple):
    """Logs of ratios, each of which says that a good's price should rise."""

    excess: Any  # its share of spending, over its share of the stock's value
    recent: Any  # the same, by the fast averages
    behind: Any  # an even share of the money to come, over its stock
    paced: Any  # the price at which its stock is worth an even share, over its price
    captive: Any  # the price for buyers who have no substitute, over its price


@lean_kernel
def gaps(now: Outlook, later: Any, goods: LaneArray, step: LaneArray, j: int) -> Gaps:
    """Return good `j`'s gaps, if later buyers are expected to spend `later` on it."""
    m, z, usual = len(goods), get(step, (j, at.STOCK)), get(step, (j, at.USUAL_PRICE))
    value = now.level * usual * z
    share, need = get(goods, (j, at.FAST_SHARE)) * (1.0 / now.fast_shares), usual * z * now.level
    doubt, fast = now.doubt, now.fast
    return Gaps(
        excess=get(step, (j, at.EXCESS)),
        recent=math.log((share + doubt * fast) / (need / now.money + doubt * fast)),
        behind=math.log((now.level * usual * now.T / m + doubt) / (value + doubt)),
        paced=math.log((now.money / m + 0.3 * now.lump) / (value + 0.3 * now.lump)),
        captive=math.log((later + now.lump) / (value + now.lump)),
    )


@lean_kernel
def thinness(now: Outlook, money: Any) -> Any:
    """Return 1 for no money, falling as the root of the number of typical purchases in it."""
    return math.sqrt(now.lump / (now.lump + money))


@lean_kernel
def own_lump(now: Outlook, goods: LaneArray, j: int) -> Any:
    """Return a typical purchase of good `j`, shrunk to that of all goods."""
    squares, spent = get(goods, (j, at.SPENT_SQUARES)), get(goods, (j, at.SPENT))
    return (squares + 0.3 * now.sale * now.sale) / (spent + 0.3 * now.sale)


@lean_kernel
def share_prior(now: Outlook, goods: LaneArray, market: LaneArray, rates: LaneArray, b: int) -> Any:
    """Return the money to add to each good's sales when estimating shares, by empirical Bayes."""
    total, uneven = get(market, (at.TOTAL,)), lanes(0.0)
    grain = now.sale * math.exp(now.log_noise)
    for j in range(len(goods)):
        surplus = get(goods, (j, at.DEMAND)) - total / len(goods)
        uneven += surplus * surplus
    spread = max(uneven / (grain * total + 1e-6) - 1.0, 0.0) + rate(rates, b, at.LEAST_UNEVEN)
    return (now.t / len(goods) + grain * rate(rates, b, at.SHARE_PRIOR)) / spread


@lean_kernel
def local_inputs(now: Outlook, gap: Gaps, value: Any, goods: LaneArray, j: int) -> Local:
    """Return good `j`'s inputs, given the `value` of its stock."""
    log_price, spent = get(goods, (j, at.LOG_PRICE)), get(goods, (j, at.SPENT))
    lump, even = own_lump(now, goods, j), now.t / len(goods)
    return Local(
        excess=2.0 * squash(gap.excess),
        recent=2.0 * squash(gap.recent),
        behind=2.0 * squash(gap.behind),
        trend=2.0 * squash(get(goods, (j, at.FAST_LOG_PRICE)) - log_price),
        price=2.0 * squash(0.5 * (log_price + math.log(now.level))),
        thin=3.0 * thinness(now, value) - 1.0,
        unseen=3.0 * thinness(now, spent) - 1.0,
        largest=2.0 * get(goods, (j, at.LARGEST)) / now.largest - 1.0,
        captive=2.0 * squash(gap.captive),
        lump=4.0 * (lump - now.lump) / (lump + now.lump),
        popular=2.0 * (spent - even) / (spent + even + now.grain),
        exposed=3.0 * now.largest / (now.largest + value) - 1.0,
    )
