"""Makes a family of whole-array operations, and has the types that several of them share."""

import dataclasses
import functools
from collections.abc import Iterable, Iterator

from pvjit.evidence.database import array_cases
from pvjit.evidence.database.family import Family, Kinds, Variant, every, label_of, source_of
from pvjit.evidence.database.operands import of_dtypes

Spelling = tuple[str, Iterable[Kinds]]


def flat(*signatures: str) -> list[Kinds]:
    """Each is like `"int8[] float"`, where `[]` stands for a contiguous vector."""
    return [tuple(each.replace("[]", "[flat]").split()) for each in signatures]


def in_layouts(dtype: str, *signatures: str) -> list[Kinds]:
    return [tuple(f"{dtype}[{layout}]" for layout in each.split()) for each in signatures]


EACH_DTYPE = every(of_dtypes("flat"))
SAME_DTYPES: list[Kinds] = [(kind, kind) for kind in of_dtypes("flat")]
# Pairs that cover each of NumPy's promotion rules.
MIXED_DTYPES = flat(
    *("int8[] uint8[]", "int64[] uint64[]", "float32[] int32[]", "float32[] float64[]"),
    *("bool[] int16[]", "int16[] float32[]", "uint64[] int32[]", "uint32[] int16[]"),
    *("uint8[] uint64[]", "int64[] float64[]", "float32[] bool[]", "complex128[] float64[]"),
)
WITH_SCALARS = flat(
    *("float64[] float", "float32[] int", "uint8[] int", "int int64[]", "float float32[]"),
    *("float32[] float", "int8[] int", "int64[] int", "uint64[] int", "uint64[] word"),
    *("int64[] wide", "int64[] float", "bool[] int", "bool[] bool", "float32[] np.float64"),
    *("np.int64 uint8[]", "int16[] np.uint64"),
)
LAYOUT_PAIRS = ("strided strided", "F F", "C C", "C F", "sliced C", "F flat")


def array_forms(
    code: str, signatures: Iterable[Kinds], cases: array_cases.Cases = array_cases.elementwise
) -> list[Variant]:
    """Variants that do not compare warnings. With exact warnings, native code just calls NumPy."""
    return [
        Variant(
            source_of(code, kinds), functools.partial(cases, kinds), kinds, False, label_of(code)
        )
        for kinds in dict.fromkeys(signatures)
    ]


def array_family(
    group: str,
    name: str,
    first: Spelling,
    *more: Spelling,
    cases: array_cases.Cases = array_cases.elementwise,
    also: Iterable[Variant] = (),
) -> Family:
    """The first variant runs in a loop, and then once more with exact warnings."""
    leader, *others = (
        variant for code, kinds in (first, *more) for variant in array_forms(code, kinds, cases)
    )
    in_loop = dataclasses.replace(leader, source=source_of(first[0], leader.kinds, in_loop=True))
    exact = dataclasses.replace(leader, exact_warnings=True)
    return Family(name, group, [in_loop, exact, *others, *also])


def spelled_families(
    group: str, cases: array_cases.Cases, table: dict[str, dict[str, str]]
) -> Iterator[Family]:
    """For each name its spellings, each with signatures like `"int8[] float, bool[C] int"`."""
    for name, spellings in table.items():
        each = [(code, flat(*signatures.split(","))) for code, signatures in spellings.items()]
        yield array_family(group, name, *each, cases=cases)
