"""Which families a run replays."""

import dataclasses
import fnmatch
import subprocess
from collections.abc import Callable, Iterable, Sequence

from pvjit.evidence.database.families import generated_families
from pvjit.evidence.database.family import HAS_NUMPY, Family, Variant
from pvjit.evidence.database.past_failures import past_failures
from pvjit.evidence.errors import CouldNotRunError

SENTINEL_FAMILIES = (
    *("a + b", "a - b", "a * b", "a / b", "a // b", "a % b", "a ** b", "a << b", "a | b"),
    *("a < b", "a == b", "-a", "a * b + c", "masked product", "modular product", "(a, b)"),
    *("abs", "int", "round", "min", "divmod", "range", "math.sqrt", "math.log", "math.floor"),
    *("numpy.sqrt", "numpy.int32", "numpy.zeros", "a[i]", "a[i] = x", "indexed loop"),
    *("array + array", "array // array", "array < array", "array *= array", "a[i:j]", "a.T"),
    *("overlapping assignment", "numpy.sum", "x ** 2 in a loop", "x ** 0.5 in a loop"),
)
# The sentinel tier runs only the first variant of these families.
SENTINEL_OBJECTS = ("sequence[i]", "sequence[i] += x", "dict[k]", "heapq.heappop", "boxed + boxed")
SENTINEL_KINDS = {
    *("int", "word", "float", "complex", "small", "inexact", "np.int64", "np.complex128"),
    *("float64[]", "float64[:]", "float64[flat]", "int64[flat]", "float64[C]"),
}

WHOLE_ARRAYS = ("views", "array operators", "ufuncs", "reductions")
ROUTINES = ("linear algebra", "indexing", "searching", "shapes")
OBJECTS = ("containers", "container methods", "builtins on objects", "strings", "big integers")
EVERY_GROUP = (
    *("operators", "builtins", "math", "powers", "numpy", "arrays", "tuples", "other"),
    *WHOLE_ARRAYS,
    *ROUTINES,
    *("random numbers", "times and records"),
    *OBJECTS,
)
# The first pattern that matches a file decides. Most of the compiler is shared by every family.
GROUPS_BY_FILE = {
    "lib/Frontend/Builtins/Math.cpp": ("math", "powers", "numpy", "ufuncs", "builtins on objects"),
    "lib/Frontend/Builtins/Constructors.cpp": ("numpy", "shapes", "times and records"),
    "lib/Frontend/Builtins/Linalg.cpp": ("linear algebra",),
    "lib/Frontend/Builtins/Searching.cpp": ("searching", "indexing"),
    "lib/Frontend/Builtins/Shapes.cpp": ("shapes",),
    "lib/Frontend/Builtins/Random.cpp": ("random numbers",),
    "lib/Frontend/Builtins/Core.cpp": ("builtins", "powers", "array operators", *OBJECTS),
    "lib/Frontend/Builtins/Ufuncs.cpp": ("ufuncs", "array operators", "times and records"),
    "lib/Frontend/Builtins/Reductions.cpp": ("reductions", "array operators"),
    "lib/Frontend/Arrays/ArrayOperators.cpp": (*WHOLE_ARRAYS, *ROUTINES),
    "lib/Frontend/Arrays/Elementwise.*": (*WHOLE_ARRAYS, *ROUTINES),
    "lib/Conversion/Powers.cpp": ("operators", "builtins", "math", "powers"),
    "runtime/Helpers/Math.cpp": ("operators", "builtins", "math", "powers", "numpy", *WHOLE_ARRAYS),
    "runtime/Random/*": ("random numbers",),
    "lib/*": EVERY_GROUP,
    "include/*": EVERY_GROUP,
    "runtime/*": EVERY_GROUP,
    "guards/*": EVERY_GROUP,
    "jit/*": EVERY_GROUP,
    "cmake/*": EVERY_GROUP,
    "CMakeLists.txt": EVERY_GROUP,
    "python/pvjit/evidence/database/*": EVERY_GROUP,
    "python/pvjit/evidence/edges.py": EVERY_GROUP,
}


def narrowed(families: Iterable[Family], keeps: Callable[[Variant], bool]) -> list[Family]:
    kept = [dataclasses.replace(f, variants=list(filter(keeps, f.variants))) for f in families]
    return [family for family in kept if family.variants]


def runnable(families: Iterable[Family]) -> list[Family]:
    return narrowed(families, lambda variant: HAS_NUMPY or not variant.needs_numpy)


def sentinel() -> list[Family]:
    by_name = {family.name: family for family in generated_families()}
    chosen = [by_name[name] for name in SENTINEL_FAMILIES]

    def keeps(variant: Variant) -> bool:
        scalars = {kind for kind in variant.kinds if "[" not in kind and kind != "small"}
        return SENTINEL_KINDS.issuperset(variant.kinds) and len(scalars) <= 1

    on_objects = [by_name[name] for name in SENTINEL_OBJECTS]
    firsts = [dataclasses.replace(each, variants=each.variants[:1]) for each in on_objects]
    return [*narrowed(chosen, keeps), *firsts, *past_failures()]


def git(*arguments: str) -> list[str]:
    try:
        done = subprocess.run(["git", *arguments], capture_output=True, check=False)
    except OSError as error:
        raise CouldNotRunError(f"--changed-since cannot run git: {error.strerror}") from None
    if done.returncode:
        cause = done.stderr.decode(errors="replace").partition("\n")[0]
        raise CouldNotRunError(f"--changed-since: git says: {cause}")
    return done.stdout.decode(errors="replace").split("\0")


def changed_groups(revision: str) -> set[str]:
    """Counts uncommitted and untracked files too."""
    files = git("ls-files", "-z", "--others", "--exclude-standard", "--full-name", ":/")
    files += git("diff", "-z", "--name-only", "--no-renames", "--end-of-options", revision, "--")
    groups: set[str] = set()
    for file in files:
        matches = (found for glob, found in GROUPS_BY_FILE.items() if fnmatch.fnmatch(file, glob))
        groups.update(next(matches, ()))
    return groups


def select(tier: str, outside: Sequence[Family], changed_since: str | None) -> list[Family]:
    everything = [*generated_families(), *outside, *past_failures()]
    groups = changed_groups(changed_since) if changed_since is not None else set()
    if tier == "full":
        return runnable(everything)
    touched = [family for family in everything if family.group in groups]
    return runnable({family.name: family for family in (*sentinel(), *touched)}.values())
