"""The table of families. The first types of each are those that the coverage page measures."""

import functools

from pvjit.evidence.database import container_families, scalar_families
from pvjit.evidence.database.array_operators import array_operators
from pvjit.evidence.database.big_integers import big_integers
from pvjit.evidence.database.draws import draws
from pvjit.evidence.database.family import Family
from pvjit.evidence.database.powers import powers
from pvjit.evidence.database.reductions import reductions
from pvjit.evidence.database.routines import routines
from pvjit.evidence.database.shapes import shapes
from pvjit.evidence.database.strings import strings
from pvjit.evidence.database.times_and_records import times_and_records
from pvjit.evidence.database.ufuncs import ufuncs
from pvjit.evidence.database.views import views

TABLES = (
    scalar_families.operators,
    scalar_families.builtins,
    scalar_families.mathematics,
    powers,
    scalar_families.numpy_functions,
    scalar_families.arrays,
    views,
    array_operators,
    ufuncs,
    reductions,
    routines,
    shapes,
    draws,
    times_and_records,
    scalar_families.tuples,
    container_families.operations,
    container_families.methods,
    container_families.builtins,
    strings,
    big_integers,
    scalar_families.others,
)


@functools.cache
def generated_families() -> tuple[Family, ...]:
    return tuple(each for table in TABLES for each in table())
