"""Metropolis sweeps of a periodic 2-D Ising lattice of int8 spins."""

import math

import numpy as np


def sweep(spins, beta, uniforms, t):
    n, m = spins.shape
    flips = 0
    for i in range(n):
        for j in range(m):
            neighbours = (
                spins[i - 1, j] + spins[(i + 1) % n, j] + spins[i, j - 1] + spins[i, (j + 1) % m]
            )
            delta = 2 * spins[i, j] * neighbours
            if delta <= 0 or uniforms[t, i, j] < math.exp(-beta * delta):
                spins[i, j] = -spins[i, j]
                flips += 1
    return flips


def magnetisation(spins):
    n, m = spins.shape
    total = 0
    for i in range(n):
        for j in range(m):
            total += int(spins[i, j])
    return total / (n * m)


def run(spins, beta, uniforms):
    sweeps = uniforms.shape[0]
    history = np.zeros(sweeps)
    flips = 0
    for t in range(sweeps):
        flips += sweep(spins, beta, uniforms, t)
        history[t] = magnetisation(spins)
    return spins, history, flips


def inputs():
    rng = np.random.default_rng(114)
    spins = rng.choice(np.array([-1, 1], dtype=np.int8), (64, 64))
    return spins, 0.42, rng.random((50, 64, 64))


def main():
    return run(*inputs())
