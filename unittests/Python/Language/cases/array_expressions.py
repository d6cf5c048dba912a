"""Whole-array expressions: views, broadcasting, overlap and reduction order."""

import math
import warnings

import numpy as np

NAN = math.nan


def attempt(fn, /, *args, **kwargs):
    """The call's result, or the type name and message of what it raised."""
    try:
        return fn(*args, **kwargs)
    except Exception as exc:
        return "raised", type(exc).__name__, str(exc)


def each(fn, calls):
    """The outcome of one call for every tuple of arguments, in order."""
    return [attempt(fn, *args) for args in calls]


def warned(fn, *args):
    """The call's outcome and the RuntimeWarnings it gave, in order."""
    with warnings.catch_warnings(record=True) as seen:
        warnings.simplefilter("always")
        result = attempt(fn, *args)
    kept = [w for w in seen if issubclass(w.category, RuntimeWarning)]
    return result, [(w.category.__name__, str(w.message)) for w in kept]


def each_warned(fn, calls):
    """The outcome and warnings of one call for every tuple of arguments."""
    return [warned(fn, *args) for args in calls]


def wobbly(n, dtype=np.float64):
    """Values of mixed magnitude, so that the order of additions shows."""
    k = np.arange(n)
    return ((k * 7919 % 1009 - 400) / 7 * 8.0 ** (k % 5)).astype(dtype)


def shift(a):
    a[1:] = a[:-1]
    a[:-2] = a[2:]
    a[:] = a[::-1]


def case_overlapping_slice_assignment(jit):
    """A slice is assigned as if its source had been copied first."""
    a, b = np.arange(20), np.arange(12.0).reshape(4, 3)
    return each(jit(shift), [(a,), (b,), (b.T,)]), a, b


def smooth(u, steps):
    for _ in range(steps):
        u[1:-1] = 0.5 * (u[:-2] + u[2:]) + 0.1 * u[1:-1]


def case_stencil_expression_reads_old_values(jit):
    """The right-hand side is complete before any element is stored."""
    a, b = wobbly(50), wobbly(50, np.float32)
    return each(jit(smooth), [(a, 3), (b, 3)]), a, b


def reductions(a):
    return np.sum(a), a.mean(), a.std(), np.cumsum(a)[-1]


def case_sum_is_pairwise(jit):
    """sum, mean and std add in NumPy's order at every length and stride."""
    arrays = [wobbly(n, t) for n in (7, 8, 129, 20_001) for t in (np.float64, np.float32)]
    return each(jit(reductions), [(a,) for a in (*arrays, wobbly(999)[::-3])])


def combine(a, b):
    return a * b + 1


def case_broadcast_shapes_and_errors(jit):
    """Axes of length one stretch, and mismatches name both shapes."""
    shapes = [((3, 1), (4,)), ((3,), (1,)), ((0, 3), (1, 3)), ((), ()), ((2, 3), (2,))]
    return each(jit(combine), [(np.full(p, 2.0), np.full(q, 3)) for p, q in shapes])


def case_expression_result_dtypes(jit):
    """Arrays wrap silently and keep their dtype against Python scalars."""
    small = np.array([100, 200], np.uint8)
    return each_warned(
        jit(combine),
        [
            (small, 2),
            (small, 300),
            (small, 0.5),
            (small, np.int16(2)),
            (wobbly(3, np.float32), 0.1),
            (small > 150, True),
        ],
    )


def broadcast_total(a, weights):
    return np.sum(weights[:, None] * a[: len(weights), :])


def case_reduction_of_a_broadcast_product(jit):
    """Summing an expression covers its broadcast shape."""
    a = wobbly(60).reshape(4, 15)
    return each(jit(broadcast_total), [(a, wobbly(n)) for n in (1, 3, 5)])


def scatter(a, index):
    a[index] += 1
    picked = a[index]
    picked *= 100
    return picked


def case_fancy_indexing_copies_and_counts_repeats_once(jit):
    """Repeated indices add once, results are copies, and a bad index writes nothing."""
    a = np.zeros(4, dtype=np.int64)
    indices = (
        np.array([0, 0, -1]),
        np.array([True, False, True, False]),
        np.array([1, 4]),
        np.array([True]),
        slice(1, 3),
    )
    return each(jit(scatter), [(a, i) for i in indices]), a


def into(a, b, out):
    return np.add(a, b, out=out) is out


def case_out_argument(jit):
    """out= is returned itself, may overlap an input, and refuses unsafe casts."""
    a, ints = np.arange(8.0), np.zeros(8, dtype=np.int64)
    return (
        each(jit(into), [(a, a, a), (a[:-1], a[:-1], a[1:]), (a, a, ints), (a, a, a[:3])]),
        a,
        ints,
    )


def views(a):
    return a[1:], a.T, a.reshape(-1), a[0], a[:, [0]]


def case_returned_views_keep_their_base(jit):
    """Slices come back as live views of the argument, with its flags."""
    a = np.zeros((2, 3))
    fast = jit(views)
    results = fast(a)
    a += 5
    a.flags.writeable = False
    return (
        results,
        [(v.base is a, v.strides) for v in results],
        [v.flags.writeable for v in fast(a)],
    )


def in_place(a, b):
    alias = a
    a += b
    a = a / 2
    return alias, a


def case_in_place_operator_keeps_dtype_and_aliases(jit):
    """+= writes through, keeps the dtype, and refuses floats for an int array."""
    return each(
        jit(in_place),
        [
            (np.arange(3), 1),
            (np.arange(3), 0.5),
            (wobbly(3, np.float32), wobbly(3)),
            (np.ones(3), np.ones((2, 3))),
            (np.array(1.0), 1),
        ],
    )


def peaks(a):
    return a.max(), np.min(a), a.argmax(), np.maximum(a, 0.5), np.sort(a)


def case_array_extremes_with_nan(jit):
    """NaN wins max, min and argmax wherever it stands; an empty array raises."""
    return each(
        jit(peaks),
        [(np.array(v),) for v in ([1.0, NAN, 3.0], [NAN, 1.0], [1.0, NAN], [2.0, 2.0], [])],
    )


def total(a):
    return a.sum(), (a * 2).max()


def case_masked_reductions_skip_masked_values(jit):
    """Reductions over a masked array ignore what is masked."""
    data = np.array([1.0, 5e9, 2.0])
    return each(jit(total), [(data,), (np.ma.array(data, mask=[0, 1, 0]),)])
