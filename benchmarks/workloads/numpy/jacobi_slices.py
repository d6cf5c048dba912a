"""Jacobi iteration for the 2-D Poisson equation, written with slices."""

import numpy as np


def run(u, source, h, iterations):
    residual = 0.0
    for _ in range(iterations):
        updated = 0.25 * (
            u[:-2, 1:-1] + u[2:, 1:-1] + u[1:-1, :-2] + u[1:-1, 2:] - h * h * source[1:-1, 1:-1]
        )
        residual = np.abs(updated - u[1:-1, 1:-1]).max()
        u[1:-1, 1:-1] = updated
    return u, residual


def inputs():
    rng = np.random.default_rng(301)
    n = 400
    u = np.zeros((n, n))
    u[0, :] = np.sin(np.linspace(0.0, np.pi, n))
    return u, rng.normal(0.0, 50.0, (n, n)), 1.0 / (n - 1), 110


def main():
    return run(*inputs())
