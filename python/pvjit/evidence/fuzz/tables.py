"""Loops with private tables, rows, clamped borders, `while` counters and recurrences in a grid."""

import random

from pvjit.evidence.fuzz.templates import Chooser, indented

# `a` has n rows of m, and `pixels` n by m by 3. `out` is like `a`, and `each` has one for each row.
PRIVATE = [
    """\
def helper(a, v, i, m):
    table = np.zeros(({rows}, m + 1), {dtype})
    for j in range(m + 1):
        table[0, j] = j
    for k in range(1, len(table)):
        table[k, 0] = k
        for j in range(1, m + {stop}):
            cost = 0 if v[k - 1] < a[i, j - 1] else {cost}
            table[k, j] = min(table[k - 1, j] + 1, table[k, j - 1] + 1, table[k - 1, j - 1] + cost)
    return table[-1, {last}]""",
    """\
def helper(a, v, i, m):
    before, now = np.full(m + 1, 9.5), np.zeros(m + 1)
    for k in range({rows}):
        for j in range(1, m + {stop}):
            if a[i, j - 1] > {limit}:
                {jump}
            now[j] = abs(v[k] - a[i, j - 1]) + min(before[j], now[j - 1])
        {swap}
    return before[{last}] + now[0]""",
    """\
def helper(a, v, i, m):
    counts = np.zeros(4, {dtype})
    for j in range(m):
        counts[int(a[i, j]) % {bins}] += {cost}
    if counts[0] > 9 + {limit}:
        raise ValueError(i)
    return counts[i % 4] * counts[1]""",
]
USES = [
    "for i in {outer}:\n    each[i] = helper(a, v, i, m)",
    "for i in {outer}:\n    total += helper(a, v, i, m)",
    "for i in {outer}:\n    if v[i] > 0: each[i] = helper(a, v, i, m) + helper(out, v, i, 2)",
]
LOOPS = [
    """\
for i in {outer}:
    s = v[i]
    for j in {inner}:
        s = s * 0.5 + {source}[{row}, {column}] / {divisor}
        {maybe}out[{row}, {column}] {update} s % 7
    each[i] = s""",
    """\
for i in {outer}:
    best = 0.0
    for k in range({rows}):
        s = 0.0
        for j in {inner}:
            {maybe}s += a[{row}, {column}] * v[k]
        best = max(best, s)
    {result}""",
    """\
for i in {outer}:
    s = 0
    for k in range(-{cost}, {cost} + 1):
        s += v[{border}] * k + a[{near}, 0]
    {result}""",
    """\
for k in range({rows}):
    for i in {outer}:
        for c in range(pixels.shape[2]):
            s = 0
            for d in range(3):
                s += int(pixels[k % n, max(0, min(i + d - 1, n - 1)) % m, c]) * (d + 1)
            shaded[k % n, i, c] = s // {divisor} % 200""",
    """\
for k in range(min(n, 4)):
    for i in range(m):
        for c in range(pixels.shape[2]):
            shaded[k, i, c] = pixels[k, min(i + 1, m - 1), c] // 2 + pixels[k, i, c] // {cost}""",
    """\
i = {first}
while {test}:
    {result}
    {maybe}out[i % n, 1] += v[i]
    i {step}
total += i""",
    """\
i = 0
while i < n:
    j = m - 1
    while {cost} <= j:
        out[i, j] = {source}[i, j - 1] / {divisor}
        j -= {cost}
    i += 1""",
    """\
for i in {rows_inside}:
    for j in {columns_inside}:
        out[i, j] = 0.25 * (out[{neighbour}] + out[i, j {side} 1] + out[{other}]) + a[i, j]""",
]
CHOICES = {
    "dtype": "np.int32 ; np.float64 ; np.int16 ; np.int64 ; np.float32",
    "rows": "3 ; 5 ; 1 ; min(m, 4)",
    "stop": "1 ; 1 ; 1 ; 1 ; 0 ; 2",
    "cost": "1 ; 2 ; 3",
    "last": "m ; -1 ; i % m",
    "limit": "2 ; 9 ; 99",
    "jump": "break ; continue ; return -1.0",
    "swap": "before, now = now, before ; before, now = now, np.ones(m + 1) ; before[k] = 1",
    "bins": "4 ; 4 ; 3 ; 5",
    "outer": """range(n) ; range(n) ; range(1, n) ; range(n - 1, -1, -1) ; range(0, n, 2) ;
        range(n + 1)""",
    "inner": """range(m) ; range(m) ; range(1, m) ; range(m - 1, -1, -1) ; range(2) ; range(0) ;
        range(0, m, 2) ; range(i % m)""",
    "row": "i ; i ; i ; i - 1 ; n - 1 - i",
    "column": "j ; j ; j ; j - 1 ; j + 1 ; m - 1 - j",
    "source": "a ; a ; a ; out",
    "divisor": "3 ; 3 ; 2 ; (i - 37)",
    "update": "= ; = ; +=",
    "result": "each[i] = s ; each[i] = s ; total += math.sin(s) ; total = max(total, s)",
    "border": """max(0, min(i + k, n - 1)) ; min(max(i - k, 0), n - 1) ; (i + k) % n ; (k - i) % n ;
        max(i + k, 2) ; min(n - i + k, n - 2) ; (i + k if i + k < n else n - 1)""",
    "near": "(i + 1) % n ; (i - 1) % n ; max(i - 3, 0) ; min(n - 1, i + 20)",
    "rows_inside": "range(2, n - 2) ; range(n - 3, 1, -1) ; range(1, n - 1)",
    "columns_inside": "range(2, m - 2) ; range(2, m - 2) ; range(m - 3, 1, -1) ; range(1, m)",
    "side": "- ; - ; +",
    "neighbour": "i - 1, j ; i - 1, j + 1 ; i - 1, j + 2 ; i - 2, j - 1 ; i + 1, j - 2",
    "other": "i + 1, j ; i + 1, j + 1 ; i, j + 1 ; i - 1, j - 1 ; i + 2, j - 2",
}
# The first value, the test and the step.
COUNTERS = [
    ("0", "i < n", "+= 1"),
    ("1", "i <= n - 1", "+= 2"),
    ("-3", "not i >= len(v)", "+= m"),
    ("n - 1", "i >= 0", "-= 1"),
    ("n - 1", "-2 < i", "+= -3"),
    ("0", "i <= n + 5", "+= 1"),
    ("2", "i < np.int64(n)", "-= -m"),
]


def generate(seed: int) -> str:
    rng = random.Random(seed)
    chooser = Chooser(rng)
    words = {name: chooser.pick(choices) for name, choices in CHOICES.items()}
    words["maybe"] = rng.choice(("", "", "if v[i] > 0: "))
    words["first"], words["test"], words["step"] = rng.choice(COUNTERS)
    has_helper = rng.random() < 0.3
    helper = rng.choice(PRIVATE).format(**words) if has_helper else ""
    loop = rng.choice(USES if has_helper else LOOPS).format(**words)
    body = indented("total, s = 0.0, 1.5", loop, "return total")
    alias = rng.choice(("out", "out", "out", "a", "a[::-1]"))
    return f"""import math
import numpy as np
{helper}
def subject(a, out, v, each, pixels, shaded, n, m):
{body}


def inputs():
    random = np.random.default_rng({seed})
    sizes = ({rng.randrange(34, 70)}, {rng.randrange(2, 21)}), (7, 5), (41, {rng.randrange(16, 40)})
    for call, (n, m) in enumerate(sizes):
        a, out = (random.normal(2, 3, (2, n, m)).astype('{rng.choice(("f8", "f8", "f4"))}')).copy()
        pixels = random.integers(0, 256, (n, m, 3 if call < 2 else {rng.choice((3, 3, 4))}), 'u1')
        shaded = np.zeros((n, max(n, m), pixels.shape[2]), 'u1')
        v = random.normal(1, 2, n)
        yield a, {alias} if call == 2 else out, v, np.zeros(n), pixels, shaded, n, m
"""
