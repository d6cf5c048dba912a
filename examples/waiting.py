"""The tutorial's simulation: the mean wait in a queue with one server."""

import numpy as np
from numpy.typing import NDArray

Times = NDArray[np.float64]


def mean_wait(gaps: Times, services: Times) -> float:
    wait = total = 0.0
    for i in range(len(gaps)):
        wait = max(wait + services[i] - gaps[i], 0.0)
        total += wait
    return total / len(gaps)


def draw(count: int) -> tuple[Times, Times]:
    rng = np.random.default_rng(1)
    return rng.exponential(1.0, count), rng.exponential(0.9, count)
