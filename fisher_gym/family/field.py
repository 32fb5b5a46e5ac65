"""`field-v1`. It is frozen: any change to a draw needs a new name."""

import math

from fisher_gym.family.mixed import Drawn, mixed
from fisher_gym.family.stream import Stream


def field(split: str, number: int) -> Drawn:
    """Return the problem of `mixed-v1` that has this number, under random selling conditions."""
    market, keywords = mixed(split, number)
    draw, n = Stream("field-v1", split, number), keywords["n_buyers"]
    if draw.happens(0.5):
        keywords["price_period"] = 2 + int(draw.below(19))
    if draw.happens(0.5):
        spread = round(n * float(draw.uniform(0.1, 0.5)))
        keywords["n_buyers"] = (n - spread, n + spread)
    if market.utility_function.linear and draw.happens(0.5):
        keywords["deliveries"] = lots = 2 + int(draw.below(5))  # the opening stock is the first
        if draw.happens(0.5):
            keywords["shelf_life"] = math.ceil(n / lots * float(draw.uniform(1, 2)))
    return market, keywords
