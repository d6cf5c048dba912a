"""The arguments with which whole-array operations are called."""

import itertools
import math
from collections.abc import Callable, Iterator, Sequence
from typing import Any

from pvjit.evidence import edges
from pvjit.evidence.database import operands
from pvjit.evidence.database.family import Case, Kinds
from pvjit.evidence.database.operands import RANKS, Shape

Cases = Callable[[Kinds], Iterator[Case]]

# The first of each rank has room for every pair of boundary values.
ELEMENTWISE_SHAPES: dict[int, list[Shape]] = {
    1: [(701,), (2,), (7,), (33,), (2053,)],
    2: [(27, 26), (2, 2), (3, 1031), (131, 3)],
    3: [(5, 6, 26), (2, 3, 2)],
}
# From 256 KiB on, NumPy reuses a temporary for the result, which then has the temporary's layout.
LARGE_SHAPES: dict[int, list[Shape]] = {1: [(70_001,)], 2: [(263, 263)], 3: [(41, 41, 41)]}
SMALL_SHAPES: dict[int, list[Shape]] = {1: [(7,), (2,)], 2: [(4, 6), (5, 5)], 3: [(3, 4, 5)]}
# Shapes with an axis of 0 or 1, by layout. Other layouts are left out: NumPy would call the array
# contiguous, which needs another version.
DEGENERATE_SHAPES: dict[str, list[Shape]] = {
    "flat": [(1,), (0,)],
    "C": [(1, 1), (1, 137), (137, 1), (0, 3), (3, 0)],
    "C3": [(9, 1, 137), (137, 9, 1), (137, 1, 1)],
    "F3": [(9, 1, 137), (137, 9, 1), (1, 137, 9)],
}
# NumPy sums 8 at a time, halves a run of more than 128, and casts 8192 at a time.
LENGTHS = [n + step for n in (8, 16, 128, 136, 256, 512, 1024, 8192) for step in (-1, 0, 1)]
REDUCED_SHAPES: dict[int, list[Shape]] = {
    1: [(n,) for n in (37, 2, 3, *LENGTHS, 20011)],
    2: [
        *((9, 11), (2, 2), (131, 67)),
        *(shape for n in (7, 8, 9, 128, 129, 513, 1025, 8201) for shape in ((n, 3), (2, n))),
    ],
    3: [(3, 4, 9), (130, 2, 3), (2, 130, 3), (2, 3, 130), (9, 33, 35)],
}


def layouts_of(kinds: Kinds) -> list[str]:
    return [layout for _, layout in map(operands.split, kinds) if layout]


def shapes_for(kinds: Kinds, by_rank: dict[int, list[Shape]]) -> list[Shape]:
    first, *others = layouts = layouts_of(kinds)
    degenerate = DEGENERATE_SHAPES.get(first, []) if set(others) <= {first} else []
    return [*by_rank[max(RANKS[layout] for layout in layouts)], *degenerate]


def arranged(kinds: Kinds, contents: Sequence[Any]) -> Iterator[Case]:
    """`contents` has the values of each array. Every scalar takes all its boundary values."""
    remaining = iter(contents)
    choices = [
        operands.arrangements(next(remaining), layout) if layout else edges.values_of(kind)
        for kind, layout in map(operands.split, kinds)
    ]
    return map(Case, itertools.product(*choices))


def filled(kinds: Kinds, shape: Shape, *, with_boundaries: bool) -> Iterator[Case]:
    """An array of a lower rank takes the last axes."""
    contents: list[Any] = []
    run = 1
    for dtype, layout in map(operands.split, kinds):
        if not layout:
            continue
        own = shape[-RANKS[layout] :]
        if not with_boundaries:
            contents.append(operands.noise(dtype, own, len(contents)))
            continue
        count = len(edges.scalars(dtype))
        run = run if run * count <= math.prod(own) else 1
        contents.append(operands.boundary(dtype, own, run))
        run *= count
    return arranged(kinds, contents)


def elementwise(kinds: Kinds) -> Iterator[Case]:
    shapes = shapes_for(kinds, ELEMENTWISE_SHAPES)
    yield from filled(kinds, shapes[0], with_boundaries=True)
    has_scalars = len(layouts_of(kinds)) < len(kinds)
    for shape in shapes[:1] if has_scalars else shapes:
        yield from filled(kinds, shape, with_boundaries=False)


def large(kinds: Kinds) -> Iterator[Case]:
    for shape in LARGE_SHAPES[max(RANKS[layout] for layout in layouts_of(kinds))]:
        yield from filled(kinds, shape, with_boundaries=False)


def indexed(kinds: Kinds) -> Iterator[Case]:
    """Short arrays, so that a small index reaches past either end."""
    for shape in shapes_for(kinds, SMALL_SHAPES) if layouts_of(kinds) else [()]:
        yield from filled(kinds, shape, with_boundaries=False)


def broadcast(kinds: Kinds) -> Iterator[Case]:
    """Every way in which the axes agree, stretch or clash."""
    parts = [operands.split(kind) for kind in kinds]
    lengths = (3, 1, 0, 4) if sum(RANKS[layout] for _, layout in parts) <= 4 else (3, 1)
    each_shapes = [itertools.product(lengths, repeat=RANKS[layout]) for _, layout in parts]
    for shapes in itertools.product(*each_shapes):
        contents = [
            operands.noise(dtype, shapes[place], place) for place, (dtype, _) in enumerate(parts)
        ]
        yield from arranged(kinds, contents)


def reduced(kinds: Kinds) -> Iterator[Case]:
    import numpy as np

    dtype, _ = operands.split(kinds[0])
    shapes = shapes_for(kinds, REDUCED_SHAPES)
    for shape in shapes:
        yield from filled(kinds, shape, with_boundaries=False)
    yield from filled(kinds, shapes[0], with_boundaries=True)
    # One NaN or zero would hide all the other boundary values, so each also comes alone.
    ordinary = operands.noise(dtype, shapes[0])
    values = edges.scalars(dtype)
    backgrounds = [np.where(ordinary, ordinary, ordinary.dtype.type(1)), np.zeros_like(ordinary)]
    if dtype in edges.FLOAT_DTYPES:
        backgrounds.append(-np.zeros_like(ordinary))
        values = tuple(each for each in values if not 1e-30 < abs(each) < 1e30)
    for value in values:
        contents = [np.full_like(ordinary, value)]
        for background, place in itertools.product(backgrounds, (0, ordinary.size // 2, -1)):
            contents.append(background.copy())
            contents[-1].flat[place] = value
        for each in contents:
            yield next(arranged(kinds, [each]))


def overlapping(kinds: Kinds) -> Iterator[Case]:
    """Two vectors in one buffer, which the function cannot tell from its source."""
    dtype, layout = operands.split(kinds[0])
    steps = (1,) if layout == "flat" else (2, 3, -1, -2)
    for length in (5, 1100):
        memory = operands.noise(dtype, (8 * length,))
        views = [
            memory[4 * length + start :: step][:length] for start in (0, 1, 4) for step in steps
        ]
        yield from map(Case, itertools.product(views, views))
