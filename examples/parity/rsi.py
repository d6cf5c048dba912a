"""Wilder's relative strength index, with NaN until it has warmed up."""

import numpy as np
from ema import prices


def rsi(close, period=14):
    series = np.full(len(close), np.nan)
    gain = loss = 0.0
    for bar in range(1, len(close)):
        change = close[bar] - close[bar - 1]
        kept = period if bar <= period else period - 1
        gain = (gain * kept + max(change, 0.0)) / period
        loss = (loss * kept + max(-change, 0.0)) / period
        if bar >= period:
            series[bar] = 100 - 100 / (1 + gain / loss) if loss else 100
    return series


def main(bars=300):
    return {"rsi": rsi(np.array(prices(bars))), "bars": bars}
