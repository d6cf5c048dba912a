"""Compares ufuncs, generalised ufuncs and C functions with Numba's, on one thread."""

import math
import timeit
from collections.abc import Callable
from typing import Any

import numba
import numpy as np
import pvjit
import scipy
import tables


def payoff(spot: float, strike: float) -> float:
    if spot > 1.4 * strike:
        return 0.0
    return math.sqrt(spot - strike) if spot > strike else 0.0


def moving_mean(series: Any, width: int, out: Any) -> None:
    total = 0.0
    for i in range(len(series)):
        total += series[i] - (series[i - width] if i >= width else 0.0)
        out[i] = total / min(i + 1, width)


def damped_wave(x: float) -> float:
    return math.exp(-0.01 * x) * math.sin(20.0 * x) / (1.0 + x * x)


def integrate(integrand: Any) -> Any:
    return scipy.integrate.quad(integrand, 0.0, 500.0, limit=5000, epsabs=1e-12)[0]


def jobs(maker: Any, **options: Any) -> dict[str, Callable[[], Any]]:
    ufunc = maker.vectorize(["float64(float64, float64)"], **options)(payoff)
    signature = "void(float64[:], int64, float64[:])"
    gufunc = maker.guvectorize([signature], "(n),()->(n)", **options)(moving_mean)
    callback = scipy.LowLevelCallable(maker.cfunc("float64(float64)")(damped_wave).ctypes)
    return {
        "vectorize": lambda: ufunc(SPOTS, 100.0),
        "guvectorize": lambda: gufunc(SPOTS.reshape(-1, 500), 20),
        "cfunc under quad": lambda: integrate(callback),
    }


def references() -> list[Any]:
    means = np.empty_like(SPOTS).reshape(-1, 500)
    for series, out in zip(SPOTS.reshape(means.shape), means, strict=True):
        moving_mean(series, 20, out)
    return [[payoff(spot, 100.0) for spot in SPOTS], means, integrate(damped_wave)]


SPOTS = np.random.default_rng(1).lognormal(4.6, 0.2, 500_000)


def main() -> int:
    tables.print_machine()
    tables.print_heading(
        "Times are in ms: the best of 30 calls.", ["Caller", "pvjit", "Numba", "Numba / pvjit"]
    )
    ours, theirs = jobs(pvjit, threads=1), jobs(numba)
    for name, expected in zip(ours, references(), strict=True):
        if np.asarray(ours[name]()).tobytes() != np.asarray(expected).tobytes():
            print(f"{name} differs from CPython")
            return 1
        rounds = [
            [1000 * timeit.timeit(each[name], number=1) for each in (ours, theirs)]
            for _ in range(30)
        ]
        own, other = map(min, zip(*rounds, strict=True))
        tables.print_line(
            [name, tables.number(own), tables.number(other), tables.ratio(other / own)]
        )
    return 0


if __name__ == "__main__":
    raise SystemExit(main())
