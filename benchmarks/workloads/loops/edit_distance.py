"""Levenshtein distance from a reference DNA sequence to each of a batch of reads."""

import numpy as np


def levenshtein(reference, reads, r):
    n, m = len(reference), reads.shape[1]
    table = np.zeros((n + 1, m + 1), dtype=np.int32)
    for i in range(n + 1):
        table[i, 0] = i
    for j in range(m + 1):
        table[0, j] = j
    for i in range(1, n + 1):
        for j in range(1, m + 1):
            cost = 0 if reference[i - 1] == reads[r, j - 1] else 1
            table[i, j] = min(table[i - 1, j] + 1, table[i, j - 1] + 1, table[i - 1, j - 1] + cost)
    return table[n, m]


def run(reference, reads):
    distances = np.empty(reads.shape[0], dtype=np.int64)
    for r in range(reads.shape[0]):
        distances[r] = levenshtein(reference, reads, r)
    return distances


def inputs():
    rng = np.random.default_rng(109)
    bases = np.frombuffer(b"ACGT", dtype=np.uint8)
    reference = rng.choice(bases, 200)
    reads = np.array([reference[np.sort(rng.permutation(200)[:180])] for _ in range(20)])
    mutated = rng.random(reads.shape) < 0.15
    reads[mutated] = rng.choice(bases, mutated.sum())
    return reference, reads


def main():
    return run(*inputs())
