"""A Numba file moves by its import line, and the commands understand its kernels."""

import json
import subprocess
import sys

import numba
import numpy as np
import pvjit.numba
import pytest
from support import check_without_exits, run_python

KERNELS = """
import numpy as np
from numba import cfunc, float64, guvectorize, int64, njit, prange, vectorize

@njit(float64(float64), fastmath=True, inline="always")
def square(x):
    return x * x

@njit("float64(float64[:, ::1], int64)", parallel=True, nogil=True)
def energy(grid, rows):
    total = 0.0
    for i in prange(min(rows, len(grid))):
        for x in grid[i]:
            total += square(x)
    return total

@vectorize([float64(float64, int64)])
def scale(x, n):
    return x * n

@guvectorize([(float64[:], float64[:])], "(n)->(n)")
def negate(values, out):
    for i in range(len(values)):
        out[i] = -values[i]

@cfunc("float64(float64)")
def cube(x):
    return x * x * x

def main():
    total = 0.0
    for i in range(20000):
        total += square(i * 0.5)
    return total
"""


@pytest.mark.parametrize(
    "moved",
    [
        KERNELS.replace("from numba", "from pvjit.numba"),
        f"import pvjit.numba; pvjit.numba.install()\n{KERNELS}",
    ],
    ids=["import line", "install"],
)
def test_a_file_moves(moved):
    use = """
print(energy(negate(scale(np.ones((3, 2)), 2)), 9), cube.ctypes(2.0), np.zeros(1, float64).dtype)
print(energy.stats()["completed_calls"], "stayed slow" in energy.explain())
"""
    assert run_python(moved + use).split() == ["24.0", "8.0", "float64", "1", "False"]


@pytest.mark.parametrize(
    ("options", "cure"),
    [
        ({"error_model": "numpy"}, "np.float64"),
        ({"locals": {"x": 1}}, "convert"),
        ({"fast": 1}, "Remove"),
    ],
)
def test_an_option_that_cannot_be_honoured_says_what_to_do(options, cure):
    with pytest.raises((TypeError, ValueError), match=cure):
        pvjit.numba.njit(**options)


def test_a_leftover_prange_is_a_range():
    def total(values):
        result = 0.0
        for i in numba.prange(len(values)):
            result += values[i]
        return result

    assert "stayed slow" not in check_without_exits(total, (np.ones(9),)).explain()


def test_an_overload_fills_in_a_stub(write, tmp_path):
    write(
        "from pvjit.numba import types\n"
        "from pvjit.numba.extending import overload\n"
        "def size(x): pass\n"
        "@overload(size)\n"
        "def choose(x): return len if isinstance(x, types.Array) else abs\n"
    )
    source = "import numpy, subject; print(subject.size(-2), subject.size(numpy.ones(5)))"
    assert run_python(source, cwd=tmp_path).split() == ["2", "5"]


@pytest.mark.parametrize("module", ["numba", "pvjit.numba"])
def test_compile_and_scan_take_kernels_by_their_signatures(cli, write, module):
    path = write(KERNELS.replace("from numba", f"from {module}"))
    rows = json.loads(cli("compile", path, "--json").stdout)["functions"]
    names = ["square", "energy", "scale", "negate", "cube", "main"]
    assert [(row["name"], row["status"]) for row in rows] == [(n, "COMPILED_FULL") for n in names]
    assert rows[-1]["public_claim_allowed"]
    assert "grid: float64[:, :] C" in cli("explain", path, "--function", "energy").stdout
    done = cli("scan", path, "--function", "energy", "--examples", "20")
    assert done.returncode == 0 and "energy" in done.stdout, done.stderr


def test_explain_names_a_numba_callee(cli, write):
    text = cli("explain", write(KERNELS), "--function", "main").stdout
    assert "`square` is a Numba function" in text and "Remove its decorator" in text


def test_a_library_that_imports_numbas_compiler_or_cuda_still_loads(write):
    source = """
import pvjit.numba
pvjit.numba.install()
from numba import cuda, njit
from numba.np.linalg import _LAPACK
cuda.jit(device=True)(len)
print(cuda.is_available(), njit(lambda n: n + 1)(2))
_LAPACK()
"""
    done = subprocess.run([sys.executable, write(source)], capture_output=True, text=True)
    assert done.stdout == "False 3\n" and "_LAPACK is part of Numba's compiler" in done.stderr
