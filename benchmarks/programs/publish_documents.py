"""Turns reStructuredText into HTML with Docutils."""

import hashlib
import random
import sys

from docutils.core import publish_parts

ROUNDS = 85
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
    sections = [
        f"Part {index}\n=======\n\n{prose(rng, 30)} *{prose(rng, 2)}* ``{prose(rng, 1)}``.\n\n"
        + "".join(f"- **{prose(rng, 1)}** {prose(rng, 8)}\n" for _ in range(4))
        + f"\n.. note:: {prose(rng, 10)}\n\n:{prose(rng, 1)}: {prose(rng, 5)}\n"
        for index in range(20)
    ]
    return publish_parts("\n".join(sections), writer="html5")["body"]


if __name__ == "__main__":
    digest = hashlib.sha256()
    for seed in range(round(ROUNDS * float(sys.argv[1] if sys.argv[1:] else 1))):
        digest.update(repr(job(random.Random(seed))).encode())
    print(digest.hexdigest())
