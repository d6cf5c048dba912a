"""Makes a strategy for a function's arguments, from annotations, sample calls and defaults."""

import collections.abc
import dataclasses
import inspect
import itertools
import sys
import types
import typing
from types import FunctionType
from typing import Any

from hypothesis import strategies as st

from pvjit.evidence import edges
from pvjit.evidence.scan import ranks, scalars, subject, tuning
from pvjit.evidence.scan.scalars import Strategy
from pvjit.evidence.scan.subject import Arguments

SEQUENCES = (list, collections.abc.Sequence, collections.abc.Iterable)
MAPPINGS = (dict, collections.abc.Mapping)


class NoInputsError(Exception):
    """Its message says why."""


@dataclasses.dataclass(frozen=True)
class Inputs:
    strategy: Strategy
    # The positions whose annotation may not admit every value of its type.
    constrained: frozenset[int]


def is_numpy(kind: Any, name: str) -> bool:
    numpy = sys.modules.get("numpy")
    return bool(numpy and isinstance(kind, type) and issubclass(kind, getattr(numpy, name)))


def is_array(hint: Any) -> bool:
    return is_numpy(typing.get_origin(hint) or hint, "ndarray")


def expand_alias(hint: Any) -> Any:
    """Sees through `type X = ...`, which is how newer NumPy defines NDArray."""
    alias = typing.get_origin(hint) or hint
    if type(alias).__name__ != "TypeAliasType":
        return hint
    return alias.__value__[typing.get_args(hint)] if typing.get_args(hint) else alias.__value__


@dataclasses.dataclass(frozen=True)
class Maker:
    """A candidate is given only what a machine type can hold, and only writable arrays."""

    for_candidate: bool
    rank: int = 1

    def of_type(self, hint: Any) -> Strategy:
        hint = expand_alias(hint)
        origin, parts = typing.get_origin(hint) or hint, typing.get_args(hint)
        if hint is int:
            limit = edges.I64_MAX if self.for_candidate else 2**127
            return scalars.integers(-limit - 1, limit)
        if hint is float or hint is complex:
            return scalars.floats() if hint is float else scalars.complexes()
        if hint is Any or hint is object:
            return self.of_type(int | float)
        if origin is typing.Union or origin is types.UnionType:
            return st.one_of([self.of_type(part) for part in parts])
        if origin is typing.Annotated and all(isinstance(part, str) for part in parts[1:]):
            return self.of_type(parts[0])
        if origin is tuple and parts and parts[-1] is not ...:
            return st.tuples(*map(self.of_type, parts))
        if origin is tuple or origin in SEQUENCES:
            items = st.lists(self.of_type(parts[0] if parts else int), max_size=tuning.MOST_ITEMS)
            return items.map(tuple) if origin is tuple else items
        if origin in MAPPINGS:
            keys, values = map(self.of_type, parts if len(parts) == 2 else (int, int))
            return st.dictionaries(keys, values, max_size=tuning.MOST_ITEMS)
        if is_array(hint):
            return self.of_array_type(*parts)
        if is_numpy(hint, "generic"):
            from pvjit.evidence.scan import arrays

            return st.one_of([arrays.scalar(dtype) for dtype in self.dtypes(hint)])
        return st.from_type(hint)

    def dtypes(self, scalar: Any) -> tuple[Any, ...]:
        import numpy as np

        kind = typing.get_origin(scalar) or scalar
        if kind is typing.Union or kind is types.UnionType:
            return tuple(each for part in typing.get_args(scalar) for each in self.dtypes(part))
        if kind in (bool, int, float, complex) or kind in np.sctypeDict.values():
            return (np.dtype(kind),)
        usual = [np.dtype(name) for name in ("float64", "int64", "float32", "complex128", "uint8")]
        if is_numpy(kind, "generic"):
            usual = [each for each in usual if issubclass(each.type, kind)] or usual
        return tuple(usual[: 1 if self.for_candidate else 3])

    def of_array_type(self, shape: Any = None, dtype: Any = None) -> Strategy:
        from pvjit.evidence.scan import arrays

        extents = typing.get_args(shape)
        rank = len(extents) if extents and ... not in extents else self.rank
        (scalar,) = typing.get_args(dtype) or (None,)
        return arrays.array(self.dtypes(scalar), (None,) * rank, not self.for_candidate)

    def like(self, value: Any) -> Strategy:
        kind = type(value)
        if kind in (bool, int, float, complex, str, bytes) or is_numpy(kind, "number"):
            return self.of_type(kind)
        if kind is tuple:
            return st.tuples(*map(self.like, value))
        if kind is list and value:
            return st.lists(self.like_any(value), max_size=tuning.MOST_ITEMS)
        if kind is dict and value:
            same_keys = {key: self.like(item) for key, item in value.items()}
            any_keys = self.like_any(list(value)), self.like_any(list(value.values()))
            return st.fixed_dictionaries(same_keys) | st.dictionaries(
                *any_keys, max_size=tuning.MOST_ITEMS
            )
        if is_numpy(kind, "ndarray") and value.dtype.kind in "biufc":
            from pvjit.evidence.scan import arrays

            # A short axis, such as that of x, y and z, is often not free to change.
            shapes = (None,) * value.ndim, tuple(n if n <= 4 else None for n in value.shape)
            read_only = not self.for_candidate
            return st.one_of([arrays.array((value.dtype,), shape, read_only) for shape in shapes])
        return st.just(value)

    def like_any(self, values: list[Any]) -> Strategy:
        return st.one_of([self.like(value) for value in values[: tuning.MOST_MODELS]])


def hint_of(function: FunctionType, parameter: inspect.Parameter) -> Any:
    """Evaluates one annotation on its own, since another may be valid only for type checkers."""
    if parameter.annotation is parameter.empty:
        return None
    holder = types.SimpleNamespace(__annotations__={"hint": parameter.annotation})
    try:
        hints = typing.get_type_hints(holder, function.__globals__, include_extras=True)
    except Exception:
        return None
    return expand_alias(hints["hint"])


def for_parameter(
    maker: Maker, parameter: inspect.Parameter, hint: Any, seen: list[Any]
) -> Strategy:
    # A real array tells more than its annotation does, and so does a real list than `list`.
    is_vague = is_array(hint) or hint in (Any, object, list, tuple, dict)
    if hint is not None and not (seen and is_vague):
        try:
            strategy = maker.of_type(hint)
            strategy.validate()
            return strategy
        except Exception:
            if not seen and parameter.default is parameter.empty:
                raise NoInputsError(f"cannot make a {hint!r} for {parameter.name!r}") from None
    if seen:
        return maker.like_any(seen)
    if type(parameter.default) in subject.PLAIN_DEFAULTS:
        return st.just(parameter.default) | maker.like(parameter.default)
    if parameter.name in ("self", "cls"):
        raise NoInputsError(f"it is a method, and its {parameter.name!r} cannot be saved")
    raise NoInputsError(f"{parameter.name!r} has no usable annotation, doctest or recorded call")


@st.composite
def with_sharing(draw: st.DrawFn, strategy: Strategy, constrained: frozenset[int]) -> Arguments:
    """Now and then makes two arguments the same list, or arrays that overlap."""
    values = list(draw(strategy))
    pairs = []
    for i, j in itertools.combinations(sorted(set(range(len(values))) - constrained), 2):
        a, b = values[i], values[j]
        if is_array(type(a)):
            from pvjit.evidence.scan import arrays

            if arrays.can_overlap(a, b):
                pairs.append((i, j))
        elif type(a) is type(b) is list and a and b and type(a[0]) is type(b[0]):
            pairs.append((i, j))
    if pairs and draw(st.integers(0, 2)) == 2:
        i, j = draw(st.sampled_from(pairs))
        if type(values[i]) is list:
            values[j] = values[i]
        else:
            values[i], values[j] = draw(arrays.overlapping(values[i]))
    return tuple(values)


def is_constrained(hint: Any) -> bool:
    origin = typing.get_origin(hint)
    return origin in (typing.Annotated, typing.Literal) or any(
        map(is_constrained, typing.get_args(hint))
    )


def inputs_for(function: FunctionType, samples: list[Arguments], for_candidate: bool) -> Inputs:
    names = subject.keywords(function)
    calls = [subject.split(sample, names) for sample in samples]
    columns: list[Strategy] = []
    constrained = set()
    is_cut_short = False
    for index, each in enumerate(subject.parameters(function)):
        is_keyword = each.name in names
        is_unused = each.kind in (each.KEYWORD_ONLY, each.VAR_KEYWORD) or is_cut_short
        if is_unused and not is_keyword:
            continue
        seen = [
            named[each.name] if is_keyword else positional[index]
            for positional, named in calls
            if is_keyword or index < len(positional)
        ]
        maker = Maker(for_candidate, ranks.rank_of(function, each.name))
        hint = hint_of(function, each)
        try:
            strategy = for_parameter(maker, each, hint, seen)
        except NoInputsError:
            if each.default is each.empty:
                raise
            # This parameter keeps its default, so the positional ones after it must too.
            is_cut_short = True
            continue
        for _ in range(2 if each.kind is each.VAR_POSITIONAL else 1):
            if is_constrained(hint):
                constrained.add(len(columns))
            columns.append(strategy)

    choices: list[Strategy] = [st.tuples(*columns)]
    # A real call with some arguments changed gets past checks that wholly new ones fail.
    variations = [
        st.tuples(*(st.just(value) | new for value, new in zip(sample, columns, strict=True)))
        for sample in samples[: tuning.MOST_MODELS]
        if len(sample) == len(columns)
    ]
    if variations:
        choices.append(st.sampled_from(range(len(variations))).flatmap(variations.__getitem__))
    fixed = frozenset(constrained)
    return Inputs(with_sharing(st.one_of(choices), fixed), fixed)
