"""The families of datetime64, timedelta64, structured arrays and arrays of strings."""

import functools
import itertools
from collections.abc import Iterator
from typing import Any

from pvjit.evidence import edges
from pvjit.evidence.database.family import Case, Family, Kinds, Variant, label_of, source_of

# The lowest is NaT.
COUNTS = (7, 0, -1, 86_400, 2**40, 2**62, edges.I64_MAX, edges.I64_MIN + 1, edges.I64_MIN)
FIELDS = [("flag", "?"), ("x", "f8"), ("n", "i4"), ("t", "M8[s]"), ("z", "f4"), ("s", "U2")]
TEXTS = ("ab", "", "a", "a\0b", "abc", "\0", "ab\0", "é", "\U0010ffff", "abcd")
DATES = ("np.datetime64(s)", "np.datetime64(D)", "np.datetime64(M)", "np.datetime64(ns)")
SPANS = ("np.timedelta64(s)", "np.timedelta64(W)", "np.timedelta64(Y)", "np.timedelta64(ms)")


def values_of(kind: str) -> tuple[Any, ...]:
    """A time's unit is in round brackets. Arrays are like `packed[]`, `aligned[]` and `U3[]`."""
    import numpy as np

    if kind in ("packed[]", "aligned[]"):
        records = np.zeros(5, np.dtype(FIELDS, align=kind == "aligned[]"))
        for name, dtype in FIELDS:
            records[name] = (np.arange(5) * 1.7 - 3).astype(int if name in "ts" else dtype)
        return records, records[::-2], records[:0]
    if kind in ("str", "bytes"):
        return tuple(each if kind == "str" else each.encode() for each in TEXTS)
    if kind[0] in "US":
        texts = np.array(values_of("str" if kind[0] == "U" else "bytes"), kind.removesuffix("[]"))
        return texts, texts[::-3]
    if "(" not in kind:
        return edges.values_of(kind)
    dtype = kind.removeprefix("np.").removesuffix("[]").replace("(", "[").replace(")", "]")
    times = np.array(COUNTS).view(dtype)
    return (times, times[::-2]) if kind.endswith("[]") else tuple(times)


def cases(kinds: Kinds) -> Iterator[Case]:
    return map(Case, itertools.product(*map(values_of, kinds)))


def family(name: str, spellings: dict[str, list[Kinds]]) -> Family:
    variants = [
        Variant(
            source_of(code, kinds, in_loop=True),
            functools.partial(cases, kinds),
            kinds,
            exact_warnings=False,
            label=label_of(code),
        )
        for code, signatures in spellings.items()
        for kinds in signatures
    ]
    return Family(name, "times and records", variants)


def times_and_records() -> Iterator[Family]:
    def pairs(left: Kinds, right: Kinds) -> list[Kinds]:
        return [*((left[0], each) for each in right), *zip(left[1:], right[1:], strict=True)]

    dates, spans, shifts = pairs(DATES, DATES), pairs(SPANS, SPANS), pairs(DATES, SPANS)
    yield family("time + time", {"a + b": [*shifts, *spans, dates[0], shifts[1][::-1]]})
    yield family("time - time", {"a - b": [*dates, *shifts, *spans, shifts[0][::-1]]})
    yield family("time / time", {"a / b": spans, "a // b": spans})
    yield family("time * int", {"a * b": [(SPANS[0], "int"), ("np.int8", SPANS[1])]})
    yield family("-time", {"-a": [SPANS[:1]], "abs(a)": [SPANS[:1]], "bool(a)": [SPANS[:1]]})
    tests = "(a < b, a <= b, a == b, a != b)"
    yield family("time < time", {tests: dates + spans, "max(a, b)": dates[:2]})
    yield family("numpy.isnat", {"np.isnat(a)": [DATES[:1], SPANS[:1]]})
    yield family("numpy.timedelta64", {"np.timedelta64(a, 'm')": [("int",), ("np.int64",)]})
    stamps = f"{DATES[0]}[]"
    yield family(
        "times[i]",
        {
            "a[b] - a[0]": [(stamps, "small")],
            "a[1] = b\nr = a[1:]": [(stamps, each) for each in (*DATES[:2], "int")],
        },
    )
    records: list[Kinds] = [("packed[]",), ("aligned[]",)]

    def and_also(*kinds: str) -> list[Kinds]:
        return [(*each, kind) for each in records for kind in kinds]

    yield family(
        "record[field]",
        {
            "(a[b]['x'] * a[b]['n'], a[b]['flag'], a[b]['t'], a['z'][b])": and_also("small"),
            "(a[b]['s'] == '0', a['s'][b])": and_also("small"),
            "r = 0.0\nfor each in a:\n    r += each['x']": records,
            "a[b]": and_also("small"),
            "a[0]['missing']": records,
        },
    )
    yield family(
        "record[field] = x",
        {
            "a[1]['x'] = b\nr = a[1]['x']": and_also("float", "int"),
            "r = a[1]\nr['n'] += b": and_also("int", "float"),
            "a['z'][1] = b\nr = None": and_also("float"),
        },
    )
    yield family(
        "records[field]",
        {"a['x']": records, "a['x'] * a['n']": records, "a['x'].sum()": records},
    )
    texts: list[Kinds] = [("U3[]",), ("S3[]",), ("U1[]",), ("U40[]",)]
    yield family(
        "strings[i] == x",
        {
            "(a[0] == 'ab', a[1] != '', a[2] == 'a', a[3] == 'a\\0b', a[0] == 'ab\\0')": texts,
            "a[b] in ('a', 'é', b'ab')": [(*each, "small") for each in texts],
            "r = 0\nfor each in a:\n    r = r * 2 + (each == b)": [
                ("U3[]", "str"),
                ("S3[]", "bytes"),
                ("S3[]", "str"),
            ],
            "a[c] == b[0]": [("U3[]", "U1[]", "small"), ("S1[]", "S3[]", "small")],
            "(a[b], a[b] < a[0], a[1:])": [(*each, "small") for each in texts],
        },
    )
