"""Recall, precision and specificity, with what so few cases can support."""

import math
import statistics
from collections.abc import Mapping
from typing import Any

# For each rate, the verdict that is a success and the one that is a failure.
RATES = {
    "recall": ("hit", "miss"),
    "precision": ("hit", "false_positive"),
    "specificity": ("correct_rejection", "false_positive"),
}


def wilson_lower_bound(successes: int, trials: int, confidence: float) -> float:
    """The lower end of the two-sided score interval."""
    z = statistics.NormalDist().inv_cdf((1 + confidence) / 2)
    spread = z * math.sqrt(successes * (trials - successes) / trials + z * z / 4)
    return max(0.0, (successes + z * z / 2 - spread) / (trials + z * z))


def measure(counts: Mapping[str, int], confidence: float) -> dict[str, Any]:
    metrics = {}
    for name, (good, bad) in RATES.items():
        successes, trials = counts[good], counts[good] + counts[bad]
        metrics[name] = {
            "successes": successes,
            "trials": trials,
            "value": successes / trials if trials else None,
            "lower_bound": wilson_lower_bound(successes, trials, confidence) if trials else None,
        }
    return metrics
