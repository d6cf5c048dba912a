"""Compares revisions of a text with difflib, and wraps the result."""

import difflib
import hashlib
import random
import sys
import textwrap

ROUNDS = 410
WORDS = [
    "order",
    "price",
    "river",
    "stone",
    "market",
    "north",
    "yield",
    "signal",
    "batch",
    "window",
    "copper",
    "field",
]


def prose(rng, count):
    return " ".join(rng.choice(WORDS) for _ in range(count))


def job(rng):
    old = [prose(rng, 9) for _ in range(60)]
    new = [line.replace(rng.choice(WORDS), rng.choice(WORDS)) for line in old if rng.random() < 0.9]
    return [textwrap.fill(line, 30) for line in difflib.ndiff(old, new)]


if __name__ == "__main__":
    digest = hashlib.sha256()
    for seed in range(round(ROUNDS * float(sys.argv[1] if sys.argv[1:] else 1))):
        digest.update(repr(job(random.Random(seed))).encode())
    print(digest.hexdigest())
