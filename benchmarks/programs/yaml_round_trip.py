"""Writes and reads configuration with PyYAML's pure-Python classes."""

import hashlib
import random
import sys

import yaml

ROUNDS = 130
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
    services = {
        f"{rng.choice(WORDS)}-{index}": {
            "replicas": rng.randrange(9),
            "ports": [rng.randrange(9999) for _ in range(3)],
            "limits": {"cpu": round(rng.random(), 2), "spot": rng.random() < 0.5},
            "note": prose(rng, 12),
        }
        for index in range(30)
    }
    return yaml.safe_load(yaml.safe_dump(services))


if __name__ == "__main__":
    digest = hashlib.sha256()
    for seed in range(round(ROUNDS * float(sys.argv[1] if sys.argv[1:] else 1))):
        digest.update(repr(job(random.Random(seed))).encode())
    print(digest.hexdigest())
