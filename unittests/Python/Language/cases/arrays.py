"""Arrays indexed by scalars: bounds, aliasing, memory layouts and subclasses."""

import numpy as np

I64_MAX = 2**63 - 1
I64_MIN = -(2**63)


def attempt(fn, /, *args, **kwargs):
    """The call's result, or the type name and message of what it raised."""
    try:
        return fn(*args, **kwargs)
    except Exception as exc:
        return "raised", type(exc).__name__, str(exc)


def each(fn, calls):
    """The outcome of one call for every tuple of arguments, in order."""
    return [attempt(fn, *args) for args in calls]


def read(a, i):
    return a[i]


def prefix_sums(a):
    for i in range(1, len(a)):
        a[i] += a[i - 1]


def weighted_2d(a):
    acc = 0.0
    for i in range(a.shape[0]):
        for j in range(a.shape[1]):
            acc += a[i, j] * (10 * i + j)
    return float(acc)


def shift_add(dst, src):
    for i in range(len(dst)):
        dst[i] += 2 * src[i]


def case_negative_and_out_of_range_reads(jit):
    """Negative indices wrap once; anything further raises IndexError."""
    a = np.arange(20.0)[8:12]
    return each(jit(read), [(a, i) for i in (0, 3, -1, -4, 4, -5, I64_MAX, I64_MIN, 2**64)])


def bump(a, n):
    for i in range(n):
        a[i] += i + 1


def case_index_error_after_partial_writes(jit):
    """Writes before a bad index stay, once, and nothing beyond the view is touched."""
    backing = np.zeros(64)
    return attempt(jit(bump), backing[:37], 50), backing


def poke(a, i, j):
    a[0, 0] += 1
    a[i, j] = 9


def case_each_axis_is_checked_separately(jit):
    """A column out of range raises even when its flat offset is inside the array."""
    a = np.zeros((12, 3), dtype=np.int64)
    view = a[4:8]
    return each(
        jit(poke),
        [(view, 0, 3), (view, 1, -4), (view, 4, 0), (view, -1, -1), (view, 5, 5)],
    ), a


def case_overlapping_views(jit):
    """A loop sees its own earlier writes through an overlapping argument."""
    fast = jit(shift_add)
    out = []
    for dst, src in [
        (slice(1, None), slice(-1)),
        (slice(-1), slice(1, None)),
        (slice(3, None), slice(-3)),
        (slice(None), slice(None, None, -1)),
    ]:
        a = np.arange(40.0)
        out.append((attempt(fast, a[dst], a[src]), a))
    return out


def accumulate_into(out, a):
    for i in range(len(a)):
        out[0] += a[i] + a[0]


def case_same_array_passed_twice(jit):
    """A call with distinct arrays does not license assuming so on the next."""
    fast = jit(accumulate_into)
    a, b = np.arange(1.0, 20.0), np.ones(19)
    return attempt(fast, b, a), attempt(fast, a, a), a, b


def case_layouts_alternate_between_calls(jit):
    """C, Fortran, transposed, sliced and reversed arrays go through one function."""
    a = np.arange(24.0).reshape(4, 6) ** 2
    frozen = np.asfortranarray(a)
    frozen.flags.writeable = False
    views = (
        a,
        np.asfortranarray(a),
        a.T,
        a[::2, 1::2],
        a[::-1, ::-1],
        frozen,
        frozen[1:3],
        a[:, :1],
        a,
    )
    return each(jit(weighted_2d), [(v,) for v in views])


def case_negative_and_zero_strides(jit):
    """Writes through a reversed view go backwards; a zero stride is one cell."""
    fast = jit(prefix_sums)
    a, cell = np.arange(30.0), np.ones(1)
    repeated = np.lib.stride_tricks.as_strided(cell, shape=(20,), strides=(0,))
    return attempt(fast, a[::-3]), a, attempt(fast, repeated), cell


def case_unaligned_data(jit):
    """An array that starts at an odd address is read and written correctly."""
    fast = jit(prefix_sums)
    raw = np.zeros(8 * 33 + 1, dtype=np.uint8)
    a = raw[1:].view(np.float64)
    a[:] = np.arange(33) / 4
    return attempt(fast, np.ones(33)), attempt(fast, a), raw


def case_byte_swapped_after_native(jit):
    """Byte order is part of an array's type."""
    fast = jit(prefix_sums)
    arrays = [np.arange(1, 7).astype(t) for t in ("<i4", ">i4", "<f8", ">f8")]
    return [(attempt(fast, a), a.tobytes()) for a in arrays]


def guarded_write(log, a, n):
    log[0] += 1
    for i in range(n):
        a[i] = i


def case_read_only_raises_only_when_written(jit):
    """A read-only array fails at the store, not at the call."""
    fast = jit(guarded_write)
    log, a = np.zeros(1), np.full(3, 7.0)
    before = attempt(fast, log, a, 1)
    a.flags.writeable = False
    return before, attempt(fast, log, a, 0), attempt(fast, log, a, 3), log, a


def ends(a):
    return len(a), a[0], a[-1]


def case_empty_and_zero_dimensional(jit):
    """Empty arrays have no element, and 0-d arrays have no length."""
    return (
        each(jit(ends), [(np.ones(1),), (np.ones(4)[2:2],), (np.array(5.0),)]),
        each(jit(weighted_2d), [(np.ones((0, 3)),), (np.ones((3, 0)),), (np.ones(3),)]),
        attempt(jit(read), np.array(5.0), ()),
    )


class Doubling(np.ndarray):
    def __getitem__(self, index):
        return 2 * super().__getitem__(index)


def case_subclass_getitem_is_honoured(jit):
    """An ndarray subclass that overrides indexing is not read as raw memory."""
    a = np.arange(6.0).reshape(2, 3)
    return each(jit(weighted_2d), [(a,), (a.view(Doubling),), (a,)])


def case_masked_elements_propagate(jit):
    """A masked element masks every sum it enters."""
    a = np.ma.array([1.0, 2.0, 1e9, 4.0], mask=[0, 0, 1, 0])
    return attempt(jit(prefix_sums), a), a.filled(-1.0), np.ma.getmaskarray(a)


def table(n, m):
    out = np.zeros((n, m), dtype=np.int32)
    for i in range(n):
        for j in range(m):
            out[i, j] = i * m - j
    return out


def case_allocation_shapes_and_errors(jit):
    """np.zeros accepts empty shapes and rejects negative, float and oversized ones."""
    return each(jit(table), [(2, 3), (0, 3), (-1, 3), (2.0, 3), (2**40, 2**40)])


def case_index_types(jit):
    """NumPy ints index, floats raise, and bool or None add an axis."""
    a = np.arange(4.0)
    return each(
        jit(read),
        [
            (a, i)
            for i in (
                np.uint8(3),
                np.int8(-1),
                np.uint64(2),
                1.0,
                True,
                None,
                (1,),
                (1, 1),
            )
        ],
    )


def swap_through(a, i):
    a[i], a[a[i]] = a[a[i]], a[i]
    i, a[i] = 0, 4
    return i


def case_tuple_assignment_stores_left_to_right(jit):
    """Later targets of an assignment are indexed after earlier ones are stored."""
    a = np.array([2, 0, 3, 1, 4])
    return each(jit(swap_through), [(a, 2), (a, 1)]), a
