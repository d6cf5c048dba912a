"""Squares and roots in loops, on the rare floats for which `pow` does not round correctly."""

import functools
import math
import random
from collections.abc import Callable, Iterator

from pvjit.evidence import edges
from pvjit.evidence.database import operands
from pvjit.evidence.database.array_family import array_family, flat
from pvjit.evidence.database.family import Case, Family, Kinds

SHORTCUTS: dict[float, Callable[[float], float]] = {2: lambda x: x * x, 0.5: math.sqrt}
# Binary exponents: near 1, far from it, and where a square or its error underflows.
SCALES = ((-2, 2), (-60, 60), (-511, 511), (-530, -440))
TRIES = 30_000


@functools.cache
def hard_inputs(exponent: float) -> tuple[float, ...]:
    """Bases for which `pow` differs from the shortcut. They depend on the C library, so they are
    searched for. In glibc 0.08% of floats qualify."""
    generator = random.Random(0)
    candidates = (2 ** generator.uniform(*scale) for scale in SCALES for _ in range(TRIES))
    return tuple(x for x in candidates if x**exponent != SHORTCUTS[exponent](x))


def hard_cases(exponent: float, kinds: Kinds) -> Iterator[Case]:
    """The bases, and an array for the results whose contents may be added to them."""
    import numpy as np

    dtype, layout = operands.split(kinds[0])
    hard = np.array(hard_inputs(exponent))
    ordinary = abs(operands.noise("float64", (37 * len(hard) + 3,)))
    # With a stride of 37, a vector holds at most one hard input, and each lane gets some.
    sparse = ordinary.copy()
    sparse[3::37] = hard
    with_edges = [np.insert(ordinary[:70], 41, value) for value in edges.values_of("float")]
    for bases in (hard, -hard, sparse, *with_edges, *(np.full(2, each) for each in hard)):
        with np.errstate(all="ignore"):
            powers = abs(bases) ** exponent
            # Adding to a power can hide its last bit, or cancel everything but that bit. Test both.
            contents = [each.astype(dtype) for each in (bases, 0 * bases, -powers, powers / 3)]
        for array in operands.arrangements(contents[0], layout):
            yield from (Case((array, addends)) for addends in contents[1:])


def powers() -> Iterator[Family]:
    each = "r = None\nfor i in range(len(a)):\n    "
    loops = (
        each + "b[i] = a[i] ** {0}",
        each + "b[i] = float(a[i]) ** {0}",
        each + "b[i] += a[i] ** {0}",
        each + "b[i] = float(a[i]) ** {0} + float(b[i])",
        each + "x = a[i] ** {0}\n    b[i] = (x + b[i]) + x",
        each + "if a[i] > 0.75:\n        b[i] = pow(a[i], {0})",
        each + "b[i] = math.pow(a[i], {0})",
        each + "b[i] = (a[i] ** 2 + b[i] ** 2) ** 0.5",
        "r = 0.0\nfor x in a:\n    r += x ** {0}",
        # An inner loop puts the outer one in vector lanes.
        each + "s = b[i]\n    for j in range(len(a) % 3 + 1):\n"
        "        s += (a[i] - j) ** {0}\n    b[i] = s",
    )
    kinds = flat("float64[] float64[]", "float64[strided] float64[]", "float32[] float32[]")
    for exponent in SHORTCUTS:
        yield array_family(
            "powers",
            f"x ** {exponent} in a loop",
            *((loop.format(exponent), kinds) for loop in loops),
            (loops[0].format(float(exponent)), kinds[:1] if exponent == 2 else []),
            cases=functools.partial(hard_cases, exponent),
        )
