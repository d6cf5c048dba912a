"""A family is one operation across its types. Its records are made when they are needed."""

import cmath
import dataclasses
import heapq
import importlib.util
import itertools
import math
import re
import textwrap
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any

from pvjit.evidence import edges

Kinds = tuple[str, ...]
Arguments = tuple[Any, ...]
HAS_NUMPY = importlib.util.find_spec("numpy") is not None


@dataclasses.dataclass(frozen=True)
class Reference:
    """An outside set's answer: a value within a tolerance, or the class of an exception."""

    outcome: Any
    atol: float = 0.0


@dataclasses.dataclass(frozen=True)
class Case:
    arguments: Arguments
    reference: Reference | None = None


@dataclasses.dataclass(frozen=True)
class Variant:
    """One function, called `f`, with cases that have the same kinds of arguments."""

    source: str
    cases: Callable[[], Iterable[Case]]
    kinds: Kinds = ()
    exact_warnings: bool = True
    label: str = ""
    speculates: bool = False
    """Whether it is warmed up first, so that the version for the classes it meets is replayed."""

    @property
    def needs_numpy(self) -> bool:
        return uses_numpy(self.source, self.kinds)

    def function(self) -> Callable[..., Any]:
        namespace: dict[str, Any] = {"__name__": "family"}
        namespace |= {module.__name__: module for module in (cmath, heapq, math)}
        if self.needs_numpy:
            namespace["np"] = importlib.import_module("numpy")
        exec(compile(self.source, "<family>", "exec"), namespace)
        function: Callable[..., Any] = namespace["f"]
        return function


@dataclasses.dataclass(frozen=True)
class Family:
    name: str
    group: str
    variants: Sequence[Variant]
    """The first is the one that the coverage page measures."""


def every(*choices: Sequence[str]) -> list[Kinds]:
    return list(itertools.product(*choices))


def uses_numpy(source: str, kinds: Kinds) -> bool:
    return "np." in source or any(kind.startswith("np.") or "[" in kind for kind in kinds)


def label_of(code: str) -> str:
    return re.sub(r"\n *", "; ", code).replace(":;", ":")


def source_of(code: str, kinds: Kinds, *, in_loop: bool = False) -> str:
    """`code` is an expression of a, b, c and d, or lines that leave their result in r."""
    body = code if "\n" in code else f"r = {code}"
    if in_loop:
        body = f"for _ in (0,):\n{textwrap.indent(body, '    ')}"
    lines = textwrap.indent(f"{body}\nreturn r", "    ")
    return f"def f({', '.join('abcd'[: len(kinds)])}):\n{lines}"


def forms(
    code: str, signatures: Iterable[Kinds], too_costly: Callable[..., bool] | None = None
) -> list[Variant]:
    variants: list[Variant] = []
    for kinds in dict.fromkeys(signatures):

        def cases(kinds: Kinds = kinds) -> Iterator[Case]:
            for arguments in itertools.product(*map(edges.values_of, kinds)):
                if not (too_costly and too_costly(*arguments)):
                    yield Case(arguments)

        # NumPy operations compile differently in a loop, where warnings may be left out, so test
        # both. The first variant is always a loop, since `explain` reports slow code only in loops.
        for in_loop in (True, False) if uses_numpy(code, kinds) or not variants else (False,):
            source = source_of(code, kinds, in_loop=in_loop)
            variants.append(Variant(source, cases, kinds, not in_loop, label_of(code)))
    return variants
