"""Reference results that others publish, read from NumPy and CPython where they are installed."""

import collections
import csv
import dataclasses
import functools
import importlib.util
import math
import sysconfig
from collections.abc import Iterator
from pathlib import Path

from pvjit.evidence.database.family import Case, Family, Reference, forms

NUMPY_SET = "umath-validation-set-*.csv"
CPYTHON_SET = "math_testcases.txt"


def numpy_cases(path: Path, dtype: str) -> Iterator[Case]:
    import numpy as np

    bits = np.uint32 if dtype == "np.float32" else np.uint64
    lines = path.read_text(encoding="utf-8").splitlines()
    for row in csv.DictReader(line for line in lines if not line.startswith(("#", "$"))):
        if row["dtype"] == dtype:
            given, expected = (
                bits(int(row[key], 16)).view(dtype.removeprefix("np."))
                for key in ("input", "output")
            )
            with np.errstate(all="ignore"):
                ulp = float(np.spacing(abs(expected)))
            atol = int(row["ulperrortol"]) * ulp if math.isfinite(ulp) else 0.0
            yield Case((given,), Reference(expected, atol))


def numpy_families() -> Iterator[Family]:
    spec = importlib.util.find_spec("numpy")
    if spec and spec.origin:
        for path in sorted((Path(spec.origin).parent / "_core/tests/data").glob(NUMPY_SET)):
            name = path.stem.rpartition("-")[2]
            variants = [
                dataclasses.replace(each, cases=functools.partial(numpy_cases, path, each.kinds[0]))
                for each in forms(f"np.{name}(a)", [("np.float64",), ("np.float32",)])
            ]
            yield Family(f"NumPy's set: {name}", "ufuncs", variants)


def cpython_reference(name: str, given: float, expected: float, flags: list[str]) -> Reference:
    """With the tolerances of `test_mtestfile` in CPython's test_math.py."""
    if "invalid" in flags or "divide-by-zero" in flags:
        return Reference(ValueError)
    if "overflow" in flags:
        return Reference(OverflowError)
    ulps = 20 if name == "gamma" else 5
    if name == "erfc" and given >= 0:
        ulps = 10 if given < 1 else 100 if given < 10 else 1000
    atol = ulps * math.ulp(expected) if math.isfinite(expected) else 0.0
    return Reference(expected, max(atol, 1e-15 if name == "lgamma" else 0.0))


def cpython_families() -> Iterator[Family]:
    tests = Path(sysconfig.get_path("stdlib")) / "test"
    by_name: dict[str, list[Case]] = collections.defaultdict(list)
    for path in (tests / CPYTHON_SET, tests / "mathdata" / CPYTHON_SET):
        for line in path.read_text(encoding="utf-8").splitlines() if path.is_file() else ():
            match line.partition("--")[0].split():
                case [_, name, given, "->", expected, *flags]:
                    reference = cpython_reference(name, float(given), float(expected), flags)
                    by_name[name].append(Case((float(given),), reference))
    for name, cases in by_name.items():
        variant = forms(f"math.{name}(a)", [("float",)])[0]
        variant = dataclasses.replace(variant, cases=functools.partial(iter, cases))
        yield Family(f"CPython's set: {name}", "math", [variant])


def outside_sets() -> dict[str, list[Family]]:
    """A set that is not installed has no families."""
    return {NUMPY_SET: list(numpy_families()), CPYTHON_SET: list(cpython_families())}
