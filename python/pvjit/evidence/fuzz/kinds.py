"""The kinds of generated program, and which one a seed gives."""

from collections.abc import Callable, Collection

from pvjit.evidence.fuzz import (
    arrays,
    cubes,
    frames,
    grids,
    nests,
    pixels,
    programs,
    routines,
    scans,
    tables,
)
from pvjit.evidence.fuzz.objects import program as objects

GENERATORS: dict[str, Callable[[int], str]] = {
    "general": programs.generate,
    "nests": nests.generate,
    "arrays": arrays.generate,
    "grids": grids.generate,
    "tables": tables.generate,
    "objects": objects.generate,
    "frames": frames.generate,
    "routines": routines.generate,
    "cubes": cubes.generate,
    "scans": scans.generate,
    "pixels": pixels.generate,
}


def kind_of(seed: int, wanted: Collection[str]) -> str:
    """Seeds take the kinds in turn, in an order that does not depend on how they were listed."""
    kinds = [kind for kind in GENERATORS if kind in wanted]
    return kinds[seed % len(kinds)]
