"""A user's formula. The host calls `payoff` on each path of prices that it simulates."""

import math

STRIKE = 105.0


def payoff(discount, prices):
    """An Asian call on the geometric mean."""
    logs = 0.0
    for price in prices:
        logs += math.log(price)
    return discount * max(math.exp(logs / len(prices)) - STRIKE, 0.0)
