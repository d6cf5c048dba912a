"""An exponential moving average, with None until it has warmed up."""

import math


def prices(bars):
    return [100 + 5 * math.sin(bar / 7) + bar % 3 for bar in range(bars)]


def ema(values, period):
    """
    >>> ema([1.0, 2.0, 3.0, 5.0], 3)
    [None, None, 2.0, 3.5]
    """
    alpha = 2 / (period + 1)
    series, level = [], 0.0
    for bar, value in enumerate(values):
        if bar < period:
            level += value / period
        else:
            level += alpha * (value - level)
        series.append(level if bar >= period - 1 else None)
    return series


def main(bars=300):
    close = prices(bars)
    return {"ema_fast": ema(close, 12), "ema_slow": ema(close, 26)}
