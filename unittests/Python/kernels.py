"""Functions that between them hold every kind of value across an exit, with their arguments."""

import math

import numpy as np

OFFSET = 3
TABLE = np.arange(5.0)


def scale(x, factor=2):
    return x * factor + OFFSET


def counts_then_grows(counts, x):
    for i in range(len(counts)):
        counts[i] += 1
        x = scale(x, factor=1_000_003) + i
        counts[0] += 10
    return x


def iterators(a, b, steps):
    total = 0
    for i, (x, y) in enumerate(zip(a, reversed(b)), 5):
        for step in steps:
            total += i * step + x / y
        for k in reversed(range(1, i, 3)):
            a[i - 5] += k
    return total


def rows(m):
    best = None
    for row in m:
        for j, value in enumerate(row):
            row[j] = value * 2 + TABLE[j]
        if best is None or row[0] > best[0]:
            best = row
    return best, best.base is m


def pairs(state, n):
    history = []
    while n > 0:
        previous = state
        state = (state[1], state[0] + state[1] // n)
        history.append(previous)
        history.append(state)
        n -= 1
    return state, history[1] is history[2], history[-1] is state


def unions(a, limit):
    total = 0
    for i in range(limit):
        if i % 3 == 0:
            last = max(a[i % len(a)], 0)
        total += last
    return total, last


def handlers(a, n):
    log = []
    for i in range(n):
        try:
            a[i] += 10 // (i - 2)
        except ZeroDivisionError as error:
            for k in range(2):
                log.append((k + i, str(error)))
        finally:
            a[0] += 1
    return log


def cells(n, text):
    count = 0

    def bump(by):
        nonlocal count
        count += by + n
        return count

    squares = [bump(i * i + 1) for i in range(n)]
    return squares, count, f"{text!r:>{n + 4}}", {"a": n + 1, "b": [*squares[:2], n * 2]}


def fib(n, a):
    a[0] += 1
    return n if n < 2 else fib(n - 1, a) + fib(n - 2, a)


def recursive(n):
    calls = np.zeros(1, dtype=np.int64)
    return fib(n, calls), calls.copy()


def hashing(data, z):
    h = 0xCBF29CE484222325
    for byte in data:
        h = ((h ^ int(byte)) * 0x100000001B3) & 0xFFFFFFFFFFFFFFFF
        z = z * z / (1 + 1j) + math.sqrt(h % 7)
    return h, z, divmod(h, 1000), pow(h, 3, 1001)


def observed(n):
    a = np.linspace(0, 1, n)
    total = 0.0
    for x in a:
        total += scale(x)
    return total


KERNELS = {
    counts_then_grows: lambda: (np.zeros(6, dtype=np.int64), 3),
    iterators: lambda: (np.arange(3.0), np.arange(1, 5), (1, 2.5)),
    rows: lambda: (np.arange(9.0).reshape(3, 3).copy(),),
    pairs: lambda: ((1, 2), 4),
    unions: lambda: (np.array([-1.5, 2.0]), 7),
    handlers: lambda: (np.zeros(4, dtype=np.int32), 5),
    cells: lambda: (3, "x"),
    recursive: lambda: (5,),
    hashing: lambda: (np.arange(4, dtype=np.uint8), 0.1j),
    observed: lambda: (4,),
}
