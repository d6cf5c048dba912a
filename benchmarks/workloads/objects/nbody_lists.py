"""Orbit a small planetary system held in lists, tracking its total energy."""

import math
import random
from itertools import combinations


def advance(bodies, dt):
    for (pos_a, vel_a, mass_a), (pos_b, vel_b, mass_b) in combinations(bodies, 2):
        dx, dy, dz = pos_a[0] - pos_b[0], pos_a[1] - pos_b[1], pos_a[2] - pos_b[2]
        scale = dt / (dx * dx + dy * dy + dz * dz) ** 1.5
        for axis, offset in enumerate((dx, dy, dz)):
            vel_a[axis] -= offset * mass_b * scale
            vel_b[axis] += offset * mass_a * scale
    for pos, vel, _ in bodies:
        for axis in range(3):
            pos[axis] += dt * vel[axis]


def energy(bodies):
    kinetic = sum(0.5 * mass * sum(v * v for v in vel) for _, vel, mass in bodies)
    potential = sum(a[2] * b[2] / math.dist(a[0], b[0]) for a, b in combinations(bodies, 2))
    return kinetic - potential


def run(bodies, dt, steps):
    energies = []
    for step in range(steps):
        advance(bodies, dt)
        if step % 500 == 0:
            energies.append(energy(bodies))
    return bodies, energies


def inputs():
    rng = random.Random(502)
    bodies = [([0.0, 0.0, 0.0], [0.0, 0.0, 0.0], 1.0)]
    for i in range(7):
        radius, angle = 1.5**i, rng.uniform(0, 2 * math.pi)
        speed = 1 / math.sqrt(radius)
        pos = [
            radius * math.cos(angle),
            radius * math.sin(angle),
            rng.uniform(-0.1, 0.1),
        ]
        vel = [-speed * math.sin(angle), speed * math.cos(angle), 0.0]
        bodies.append((pos, vel, rng.uniform(1e-6, 1e-3)))
    return bodies, 0.01, 28_000


def main():
    return run(*inputs())
