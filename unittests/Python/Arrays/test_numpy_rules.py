"""Where NumPy's bits or flags depend on overlap, on its settings or on its version."""

import warnings

import numpy as np
import pvjit
import pytest
from support import check, check_without_exits, outcome, run_python
from test_array_fusion import check_fused, noise

# Which of these has scalar code that rounds differently depends on the CPU.
UFUNCS = [np.exp, np.log10, np.arctan, np.sin, np.cos]
TOUCHING_OVERLAPS = np.__version__ in ("2.0.0", "2.0.1")


def positive(dtype):
    return (np.random.default_rng(1).random((600, 2)) + 0.5).astype(dtype)


def into(ufunc, a, out):
    ufunc(a, out=out)


@pytest.mark.parametrize("dtype", ["f8", "f4"])
@pytest.mark.parametrize(
    "pick",
    [
        lambda m: (m[:, 0], m[:, 1]),
        lambda m: (m.ravel()[1:], m.ravel()[:-1]),
        lambda m: (m.ravel()[:-1], m.ravel()[1:]),
    ],
    ids=["interleaved", "ahead", "behind"],
)
def test_numpy_is_called_if_out_meets_an_operand(pick, dtype):
    for ufunc in UFUNCS:
        jitted = check(into, lambda: (ufunc, *pick(positive(dtype))))
        assert jitted.stats()["completed_calls"] == 0 or TOUCHING_OVERLAPS


def from_the_row_before(ufunc, m):
    for i in range(1, len(m)):
        m[i] = ufunc(m[i - 1])


def into_the_next_row(ufunc, m):
    for i in range(1, len(m)):
        ufunc(m[i - 1], out=m[i])


@pytest.mark.parametrize("dtype", ["f8", "f4"])
@pytest.mark.parametrize("function", [from_the_row_before, into_the_next_row])
def test_rows_that_only_touch(function, dtype):
    for ufunc in np.arctan, np.cos:
        jitted = check_without_exits(function, lambda: (ufunc, positive(dtype).reshape(6, 200)))
        fuses = function is from_the_row_before or not TOUCHING_OVERLAPS
        assert ("one pass over" in jitted.explain()) == fuses


def test_scalars_in_lanes_get_the_vector_code():
    def cosines(out, a):
        for i in range(len(a)):
            out[i] = np.cos(a[i])

    def make():
        return np.zeros(1200, "f4"), positive("f4").ravel()

    assert "vector lanes" in check(cosines, make, threads=1, _eager=True).explain()


def sums(a, m):
    return (a * 3.0).sum(), a[::3].sum(), m.sum(axis=0), m.mean(axis=1), m.T.std(axis=0), m.sum()


@pytest.mark.parametrize("size", [16, 4096, 1 << 20])
def test_sums_with_another_buffer_size(size):
    arguments = noise(100_003), noise(5, 9001)
    jitted = check_fused(sums, arguments)
    with np.errstate():
        np.setbufsize(size)
        assert outcome(jitted, *arguments) == outcome(sums, *arguments)


def test_the_buffer_size_at_the_first_call_is_not_taken_for_granted():
    run_python("""
        import numpy as np, pvjit
        def total(a):
            return (a * 3.0).sum()
        jitted = pvjit.jit(total)
        for size in 16384, 8192:
            np.setbufsize(size)
            for a in np.random.default_rng(0).random((4, 100_003)):
                assert jitted(a) == total(a)
        assert jitted.stats()["native_calls"] == 8
    """)


@pytest.mark.skipif(not hasattr(np, "_set_promotion_state"), reason="gone from NumPy 2.2")
def test_legacy_promotion():
    def mixed(a, x):
        for _ in range(2):
            results = a[0] * 0.1, a[0] == 0.1, np.maximum(a[0], 0.3), a * x, divmod(a[0], 0.03)
        return results

    arguments = np.full(2, 0.1, "f4"), np.float64(0.1)
    usual = outcome(mixed, *arguments)
    jitted = check_fused(mixed, arguments)
    np._set_promotion_state("legacy")
    try:
        assert outcome(jitted, *arguments) == outcome(mixed, *arguments) != usual
    finally:
        np._set_promotion_state("weak")
    assert outcome(jitted, *arguments) == usual


def views(x):
    return x[0], x[:, 1:], x.T


def write_through_a_view(x):
    row = x[0]
    row[1] = 7.0
    return (row,)


def write_beside_a_view(x):
    row = x[0]
    x[0, 0] = 5.0
    row[1] = 7.0
    return (row,)


@pytest.mark.parametrize("function", [views, write_through_a_view, write_beside_a_view])
def test_views_of_broadcast_arrays_keep_their_flags(function):
    def run(function):
        x, _ = np.broadcast_arrays(np.arange(3.0), np.zeros((2, 3)))
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always")
            results = function(x)
        shown = [(each.category, each.lineno) for each in caught]
        return shown, [(each.flags.num, each.tolist()) for each in (x, *results)]

    jitted = pvjit.jit(function)
    assert run(jitted) == run(function)
    assert jitted.stats()["native_calls"] == 1
