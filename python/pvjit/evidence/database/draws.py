"""The families of random numbers. The source is an argument, so its state is compared too."""

import functools
import itertools
import math
import random
from collections.abc import Iterator
from typing import Any

from pvjit.evidence import edges
from pvjit.evidence.database.family import Case, Family, Kinds, Variant, label_of, source_of

SOURCES = {
    "Generator": "np.random.Generator",
    "RandomState": "np.random.RandomState",
    "Random": "random.Random",
}
# On both sides of each value at which NumPy or Python changes its method, or raises.
PARAMETERS: dict[str, tuple[Any, ...]] = {
    "real": (0.5, 1.0, 2.5, 0.0, -0.0, -1.5, 1e-9, 0.2, 10.0, 40.0, 1e7, 1e308, math.inf, math.nan),
    "few": (0.5, 3.0, 0.0, -1.0, math.inf),
    "bound": (7, 1, 2, 0, -3, 256, 2**32 - 1, 2**32, 2**32 + 1, 2**62, edges.I64_MAX),
    "count": (5, 0, 1, 32, 33, 64, 200, -1),
    "list": ([3, 1, 2], [], ["a"], [*range(70)]),
    "str": ("abc", ""),
}
# How many parameters each has.
OF_BOTH = {
    0: "random standard_normal standard_exponential standard_cauchy",
    1: "exponential standard_gamma chisquare standard_t weibull pareto poisson",
    2: "uniform normal lognormal gamma beta laplace logistic gumbel",
}
OF_GENERATOR = {1: "rayleigh geometric", 2: "wald vonmises"}


def values_of(kind: str) -> tuple[Any, ...]:
    if kind == SOURCES["Random"]:
        return (random.Random(1),)
    if kind not in SOURCES.values():
        return PARAMETERS.get(kind) or edges.values_of(kind)
    import numpy as np

    if kind == SOURCES["Generator"]:
        return tuple(np.random.Generator(each(1)) for each in (np.random.PCG64, np.random.MT19937))
    return np.random.RandomState(1), np.random.RandomState(np.random.Philox(1))


def cases(kinds: Kinds) -> Iterator[Case]:
    return map(Case, itertools.product(*map(values_of, kinds)))


def family(source: str, method: str, spellings: dict[str, str]) -> Family:
    """Each spelling is the method's arguments, with their kinds."""
    variants = []
    for arguments, signatures in spellings.items():
        # An odd number of draws leaves half a word, or the second of a pair, in the state.
        code = f"({', '.join([f'a.{method}({arguments})'] * 3)})"
        for signature in signatures.split(","):
            kinds = (SOURCES[source], *signature.split())
            text = source_of(code, kinds, in_loop=True)
            label = label_of(f"a.{method}({arguments})")
            own = functools.partial(cases, kinds)
            variants.append(Variant(text, own, kinds, True, label, speculates=source == "Random"))
    return Family(f"{source}.{method}", "random numbers", variants)


def distributions(source: str, by_arity: dict[int, str]) -> Iterator[Family]:
    spellings = [
        {"": "", "b": "small", "size=(2, b)": "small"},
        {"b": "real, small", "b, 9": "real", "": ""},
        {"b, c": "real few, few real, small small", "b, c, size=9": "few few", "b": "few"},
    ]
    for arity, methods in by_arity.items():
        for method in methods.split():
            yield family(source, method, spellings[arity])


def of_numpy(source: str, integers: str) -> Iterator[Family]:
    yield from distributions(source, OF_BOTH)
    yield family(
        source, integers, {"b": "bound", "b, c": "bound bound", "b, size=c": "bound count"}
    )
    vectors = "float64[:], int8[:]"
    yield family(
        source,
        "choice",
        {
            "b": f"count, {vectors}",
            "b, size=4": f"count, {vectors}",
            "[1.5, 2.5, 4.0], p=[0.25, b, 0.25]": "few",
            "3, 5, p=np.array([b, 0.5, 0.0])": "real",
            "b, 2, replace=False": "count",
        },
    )
    yield family(source, "shuffle", {"b": "float64[:], int8[]"})
    yield family(source, "permutation", {"b": f"count, {vectors}"})


def of_python() -> Iterator[Family]:
    new = functools.partial(family, "Random")
    pairs = {"b, c": "real few, small small"}
    yield new("random", {"": ""})
    for method in ("uniform", "gauss", "normalvariate", "lognormvariate"):
        yield new(method, pairs)
    yield new("expovariate", {"b": "real, small"})
    yield new("randrange", {"b": "bound", "b, c": "bound bound"})
    yield new("randint", {"b, c": "bound bound"})
    yield new("getrandbits", {"b": "count", "32": ""})
    yield new("choice", {"b": "list, str", "(-1, 1)": "", "[0.5, 2, None]": ""})
    yield new("shuffle", {"b": "list"})


def draws() -> Iterator[Family]:
    yield from of_numpy("Generator", "integers")
    yield from distributions("Generator", OF_GENERATOR)
    yield family("Generator", "binomial", {"b, c": "count real, bound few", "b, 0.3, 9": "count"})
    yield from of_numpy("RandomState", "randint")
    yield from distributions("RandomState", {0: "random_sample"})
    for method in ("rand", "randn"):
        yield family("RandomState", method, {"": "", "b": "small", "2, b": "small"})
    yield from of_python()
