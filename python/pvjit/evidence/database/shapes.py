"""The families of NumPy's functions that make an array from numbers, or rearrange others."""

from collections.abc import Iterator

from pvjit.evidence.database import array_cases
from pvjit.evidence.database.array_family import spelled_families
from pvjit.evidence.database.family import Family

ARRAYS = "float64[], int16[strided], complex128[], float32[C], float64[F], int8[sliced], bool[C3]"
MATRICES = "float64[C], float32[F], int8[sliced], complex128[C], bool[C3]"
PAIRS = (
    "float64[] float64[], int8[] float32[strided], complex64[] float64[], bool[] uint8[], "
    "float64[C] float64[C], float64[F] float64[F], int32[C] float64[F], float64[C] float64[]"
)
NUMBERS = (
    "float float, float int, int int, int word, bool bool, np.float32 float, np.float32 np.int8, "
    "np.uint64 int, complex float, np.complex64 np.float32"
)


def rearranged() -> Iterator[Family]:
    sized = "float64[] small, float32[C] small, float64[F] small"
    table = {
        "numpy.reshape": {"np.reshape(a, (-1, 1))": ARRAYS, "np.reshape(a, (b, -1))": sized},
        "ndarray.reshape": {
            "a.reshape(1, -1)": ARRAYS,
            "a.reshape(a.shape)": ARRAYS,
            "a.reshape(b, 12) * 2": sized,
            "a.reshape(b)": sized,
        },
        "numpy.ravel": {"np.ravel(a)": ARRAYS},
        "ndarray.ravel": {"a.ravel()": ARRAYS, "(a * 2).ravel()[1:]": ARRAYS},
        "ndarray.flatten": {"a.flatten()": ARRAYS},
        "numpy.transpose": {"np.transpose(a)": ARRAYS, "np.transpose(a, (1, 2, 0))": ARRAYS},
        "ndarray.transpose": {"a.transpose()": ARRAYS, "a.transpose(1, 0) * 2": ARRAYS},
        "numpy.flip": {"np.flip(a)": ARRAYS, "np.flip(a, -1) * 2": ARRAYS},
        "numpy.flipud": {"np.flipud(a)": ARRAYS},
        "numpy.fliplr": {"np.fliplr(a)": f"float64[C], {ARRAYS}"},
        "numpy.roll": {
            "np.roll(a, 1)": ARRAYS,
            "np.roll(a, b, axis=-1) - a": f"{sized}, float64[] int",
            "np.roll(a, -1, 0)": ARRAYS,
        },
        "numpy.repeat": {
            "np.repeat(a, 3)": ARRAYS,
            "np.repeat(a, b)": sized,
            "np.repeat(a, 2, axis=-1)": ARRAYS,
            "np.repeat(a, b, 0)": sized,
        },
        "numpy.tile": {"np.tile(a, 2)": ARRAYS, "np.tile(a, b)": sized},
        "numpy.tril": {"np.tril(a)": MATRICES, "np.tril(a, b)": "float64[C] small, bool[F] int"},
        "numpy.triu": {"np.triu(a)": MATRICES, "np.triu(a, k=b)": "float64[C] small, bool[F] int"},
        "numpy.diag": {"np.diag(a)": ARRAYS},
        "numpy.ndindex": {
            "r = 0\nfor i, j in np.ndindex(a.shape):\n    r = r * 3 % 1009 + i * 7 + j": "int8[C]",
            "[*np.ndindex(a, b)]": "small small, bool small",
            "next(np.ndindex(a))": "small",
        },
        "ndarray.repeat": {"a.repeat(2)": ARRAYS},
        "numpy.append": {"np.append(a, b)": f"{PAIRS}, float32[] float, int8[] int"},
    }
    for name in ("concatenate", "stack", "vstack", "hstack", "column_stack"):
        table[f"numpy.{name}"] = {
            f"np.{name}((a, b))": PAIRS,
            f"np.{name}([a * 2, b[1:], a])": "float64[] float64[], float64[C] float64[C]",
        }
    for name in ("concatenate", "stack"):
        table[f"numpy.{name}"][f"np.{name}((a, b), axis=-1)"] = PAIRS
    table["numpy.concatenate"]["np.concatenate(([0.0], a))"] = ARRAYS
    table["numpy.hstack"]["np.hstack((b, a))"] = "float64[] float, int8[] int"
    for name in ("asarray", "ascontiguousarray"):
        table[f"numpy.{name}"] = {
            f"np.{name}(a)": ARRAYS,
            f"np.{name}(a, dtype=np.float64)": "float64[], float32[F], int8[strided]",
            f"np.{name}([a[0], 1])": "float64[]",
        }
    return spelled_families("shapes", array_cases.indexed, table)


def made() -> Iterator[Family]:
    bounds = "inexact inexact, small small, small inexact"
    table = {
        "numpy.array": {
            "np.array([a, b, a])": NUMBERS,
            "np.array(((a, 1), (2, b)))": NUMBERS,
            "np.array([[a], [b, a]])": "float float",
            "np.array([a, b], dtype=np.float32)": "float int",
            "np.array([a, b], np.int8)": "int int, float small",
            "np.array(a)": ARRAYS,
        },
        "numpy.ndarray": {"np.ndarray((a, 2), dtype=np.int8).shape": "small"},
        "numpy.eye": {"np.eye(a)": "small", "np.eye(a, b, dtype=int)": "small small"},
        "numpy.identity": {"np.identity(a)": "small", "np.identity(a, np.complex64)": "small"},
        "numpy.arange": {
            "np.arange(a)": "small",
            "np.arange(a, b, c)": "small small small",
            "np.arange(a % 7, b % 9, 0.1)": bounds,
            "np.arange(a, dtype=float)": "small",
        },
        "numpy.linspace": {
            "np.linspace(a, b)": f"{bounds}, float float",
            "np.linspace(a, b, c)": "inexact inexact small, float small small",
            "np.linspace(a, b, c, endpoint=False)": "inexact inexact small",
        },
    }
    return spelled_families("shapes", array_cases.indexed, table)


def shapes() -> Iterator[Family]:
    yield from rearranged()
    yield from made()
