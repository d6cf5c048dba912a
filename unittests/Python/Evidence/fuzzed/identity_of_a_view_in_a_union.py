import numpy as np


def subject(m, a, log):
    for a in m:
        pass
    for _ in range(2):
        log.append(a)
    row = m[0]
    pair = (row, 1)
    return a, len(m) // len(a), pair, row


def inputs():
    yield np.ones((2, 3)), np.ones(3, dtype="c16"), []
