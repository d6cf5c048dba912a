"""Heat spreading over a plate. Try `pvjit bench examples/heat.py`."""

import numpy as np


def step(u, out, alpha):
    rows, columns = u.shape
    for i in range(1, rows - 1):
        for j in range(1, columns - 1):
            neighbours = u[i - 1, j] + u[i + 1, j] + u[i, j - 1] + u[i, j + 1]
            out[i, j] = u[i, j] + alpha * (neighbours - 4.0 * u[i, j])


def simulate(u, alpha, steps):
    scratch = u.copy()
    for _ in range(steps):
        step(u, scratch, alpha)
        u, scratch = scratch, u
    return u


def main():
    plate = np.zeros((96, 96))
    plate[0, :] = 100.0
    return simulate(plate, 0.2, 50)[8, 48]
