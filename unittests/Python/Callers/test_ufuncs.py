"""`vectorize` and `guvectorize` give what a Python loop does, to NumPy, pandas, xarray and Dask."""

import math
import pickle
import traceback

import cloudpickle
import dask.array
import numpy as np
import pandas as pd
import pvjit
import pytest
import xarray
from support import check_without_exits, describe

SPOTS = np.random.default_rng(1).lognormal(4.6, 0.2, (40, 25))


def payoff(spot, strike):
    return 0 if spot <= strike else math.log(spot / strike) ** 2


def by_loop(function, *operands, dtype="f8"):
    together = np.broadcast(*operands)
    out = np.empty(together.size, dtype)
    for i, values in enumerate(together):
        out[i] = function(*values)
    return out.reshape(together.shape)


def assert_native(ufunc):
    assert ufunc.stats()["completed_calls"] > 0 == ufunc.stats()["fallback_calls"]
    assert "stayed slow" not in ufunc.explain()


@pvjit.vectorize(["int64(int64, int64)", "float64(float64, float64)"], identity=0)
def add(a, b):
    return a + 2 * b


@pytest.fixture(params=[None, ["float64(float64, float64)"]], ids=["inferred", "declared"])
def ufunc(request):
    return pvjit.vectorize(request.param)(payoff)


@pytest.mark.parametrize(
    "operands",
    [(SPOTS, 100.0), (SPOTS[::2, ::-3], SPOTS[0, :9]), ([90, 120], [[100], [110]]), (SPOTS[:0], 1)],
)
def test_operands_broadcast(ufunc, operands):
    ufunc(SPOTS, SPOTS)
    assert describe(ufunc(*operands).copy()) == describe(by_loop(payoff, *operands))
    assert_native(ufunc)


def test_out_and_where(ufunc):
    spots = SPOTS.copy()
    assert ufunc(spots, 90.0, out=spots, where=SPOTS > 100) is spots
    assert describe(spots) == describe(np.where(SPOTS > 100, by_loop(payoff, SPOTS, 90.0), SPOTS))
    for _ in range(2):
        assert describe(ufunc(120.0, 100.0)) == describe(np.float64(payoff(120.0, 100.0)))
    assert_native(ufunc)


def test_the_first_safe_signature_is_taken():
    assert add(np.int8([100]), 100).dtype == np.int64 and add(np.int8([1]), 0.5).dtype == np.float64
    with pytest.raises(TypeError, match=r"no signature for \(complex128, int64\)"):
        add(np.ones(2, complex), 1)


def test_methods():
    grid = np.arange(6).reshape(2, 3)
    assert add.reduce(grid, axis=1).tolist() == [6, 24] and add.reduce(grid, axis=None) == 30
    assert add.accumulate([1, 2, 3]).tolist() == [1, 5, 11]
    assert add.outer([1, 2], [10, 20]).tolist() == [[21, 41], [22, 42]]
    assert add.reduceat([1, 2, 3, 4], [0, 2]).tolist() == [5, 11]
    add.at(grid, (0, [0, 0]), 5)
    assert grid[0, 0] == 20
    assert pvjit.vectorize(lambda a, b: a / b).reduce(np.array([9, 2, 2])) == 2.25
    assert_native(add)


def test_an_exception_comes_from_its_line_after_the_earlier_writes(ufunc):
    out = np.full(3, -1.0)
    with pytest.raises(ValueError, match=r"domain|positive") as caught:
        ufunc(np.array([120.0, 1.0, 120.0]), np.array([100.0, -1.0, 100.0]), out=out)
    assert out.tolist() == [payoff(120.0, 100.0), -1.0, -1.0]
    frames = [frame for frame, _ in traceback.walk_tb(caught.tb)]
    assert frames[-1].f_locals == {"spot": 1.0, "strike": -1.0}
    # Its memory may be gone.
    assert frames[-2].f_locals["x0"].size == 0


def test_what_cannot_be_typed_is_inferred_from_the_values():
    label = pvjit.vectorize(lambda name, n: len(name.upper()) * n)
    assert describe(label(np.array(["ab", "c"]), 2)) == describe(np.array([4, 2]))


def test_other_libraries_keep_their_types(ufunc):
    expected = by_loop(payoff, SPOTS, 100.0)
    series = pd.Series(SPOTS[0], index=range(5, 30), name="spot")
    pd.testing.assert_series_equal(
        ufunc(series, 100.0), pd.Series(expected[0], series.index, name="spot")
    )
    pd.testing.assert_frame_equal(ufunc(pd.DataFrame(SPOTS), 100.0), pd.DataFrame(expected))
    xarray.testing.assert_identical(
        ufunc(xarray.DataArray(SPOTS), 100.0), xarray.DataArray(expected)
    )
    assert ufunc(np.ma.masked_less(SPOTS, 100), 100.0).mask.tolist() == (SPOTS < 100).tolist()
    lazy = ufunc(dask.array.from_array(SPOTS, chunks=10), 100.0)
    assert describe(lazy.compute()) == describe(expected)
    # pandas must not take it for its own `add`.
    assert add(pd.Series([1]), pd.Series([1])).tolist() == [3]
    assert_native(ufunc)


def test_pickling(ufunc):
    assert pickle.loads(pickle.dumps(add)) is add
    expected = describe(ufunc(SPOTS, 100.0))
    assert describe(pickle.loads(cloudpickle.dumps(ufunc))(SPOTS, 100.0)) == expected


def test_compiled_code_inlines_a_call_on_doubles():
    ufunc = pvjit.vectorize(["float64(float64, float64)"])(payoff)

    def total(spots):
        result = 0.0
        for spot in spots:
            result += ufunc(spot, 100)
        return result

    assert "stayed slow" not in check_without_exits(total, (SPOTS[0],)).explain()


@pytest.mark.parametrize(
    ("signature", "message"),
    [
        ("float64(flaot64)", "'flaot64' is not a type"),
        ("float64(__import__('os'))", "is not a type"),
        ("float64(float64)", "does not fit the parameters of payoff"),
    ],
)
def test_a_bad_signature_is_named(signature, message):
    with pytest.raises(TypeError, match=message):
        pvjit.vectorize([signature])(payoff)


def moving_sum(series, width, out):
    for i in range(len(series)):
        out[i] = series[i] + (series[i - width] if i >= width else 0.0)


@pytest.fixture
def gufunc():
    return pvjit.guvectorize(["void(float64[:], int64, float64[:])"], "(n), () -> (n)")(moving_sum)


@pytest.mark.parametrize(
    ("series", "widths"),
    [(SPOTS, 2), (SPOTS[0], 1), (SPOTS.reshape(4, 10, 25), np.arange(10)), (SPOTS[0], [[1], [2]])],
)
def test_a_generalised_ufunc_loops_over_the_outer_axes(gufunc, series, widths):
    shape = np.broadcast_shapes(series.shape[:-1], np.shape(widths))
    expected = np.empty((*shape, 25))
    for at in np.ndindex(shape):
        moving_sum(
            np.broadcast_to(series, expected.shape)[at],
            np.broadcast_to(widths, shape)[at],
            expected[at],
        )
    assert describe(gufunc(series, widths)) == describe(expected)
    assert_native(gufunc)


def test_outputs_of_a_generalised_ufunc(gufunc):
    expected, spots = gufunc(SPOTS, 1), SPOTS.copy()
    assert gufunc(spots, 1, spots) is spots and describe(spots) == describe(expected)
    with pytest.raises(ValueError, match="operand 2"):
        gufunc(SPOTS, 1, out=np.empty(3))

    @pvjit.guvectorize("(n)->(),()")
    def extremes(series, lowest, highest):
        lowest[0], highest[0] = series.min(), series.max()

    lowest, highest = extremes(SPOTS, np.empty(40), np.empty(40))
    assert (lowest == SPOTS.min(axis=1)).all() and (highest == SPOTS.max(axis=1)).all()
    assert_native(extremes)


def test_a_generalised_ufunc_under_dask_and_xarray(gufunc):
    expected = describe(gufunc(SPOTS, 3))
    assert describe(gufunc(dask.array.from_array(SPOTS, chunks=(8, -1)), 3).compute()) == expected
    result = xarray.apply_ufunc(
        gufunc,
        xarray.DataArray(SPOTS, dims=("asset", "day")),
        3,
        input_core_dims=[["day"], []],
        output_core_dims=[["day"]],
    )
    assert describe(result.values) == expected
    assert_native(gufunc)
