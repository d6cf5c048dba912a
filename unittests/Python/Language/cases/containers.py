"""Lists, dicts and sets: aliasing, identity and mutation."""

import collections


def attempt(fn, /, *args, **kwargs):
    """The call's result, or the type name and message of what it raised."""
    try:
        return fn(*args, **kwargs)
    except Exception as exc:
        return "raised", type(exc).__name__, str(exc)


def each(fn, calls):
    """The outcome of one call for every tuple of arguments, in order."""
    return [attempt(fn, *args) for args in calls]


def grow_while_reading(items):
    seen = []
    for x in items:
        seen.append(x)
        if x > 1:
            items.append(x // 2)
    return seen


def shrink_while_reading(items):
    for x in items:
        if x % 2 == 0:
            items.remove(x)


def case_list_mutated_while_iterating(jit):
    """Iteration visits appended items and skips the one after a removal."""
    a, b = [8, 3], [2, 4, 6, 7, 8]
    return (
        attempt(jit(grow_while_reading), a),
        a,
        attempt(jit(shrink_while_reading), b),
        b,
    )


def touch_keys(d, extra):
    for k in d:
        d[k] += 1
        if k == extra:
            d[k + 100] = 0


def touch_members(s):
    for x in s:
        s.add(x + 100)


def case_dict_and_set_resized_while_iterating(jit):
    """Changing values is allowed; changing the size raises at the next step."""
    d, s = {1: 0, 2: 0, 3: 0}, {1}
    return (
        each(jit(touch_keys), [(d, 9), (d, 2)]),
        list(d.items()),
        attempt(jit(touch_members), s),
        s,
    )


def extend_both(a, b):
    a.append(len(b))
    b += [len(a)]
    a = a + [0]
    return a is b, len(a), len(b)


def case_same_list_passed_twice(jit):
    """Two parameters can be one list; += mutates it and + does not."""
    x, y = [1], [2]
    return each(jit(extend_both), [(x, y), (x, x)]), x, y


def make_grid(n):
    rows = [[0] * n] * n
    rows[0][0] = 1
    copy = rows[:]
    copy[1][1] += 2.5
    return rows, rows[0] is copy[-1]


def case_repeated_rows_are_one_object(jit):
    """Repeating and slicing a list copy references, not rows."""
    return each(jit(make_grid), [(3,), (1,), (-1,)])


def pass_through(items):
    first = items[0]
    items[1] = first
    return first, items


def case_identity_of_elements_is_kept(jit):
    """Values that are only moved come back as the same objects, NaN included."""
    fast = jit(pass_through)
    out = []
    for value in (float("nan"), int("123456789012"), (1, [2]), "ab" * 40):
        items = [value, None]
        got, same = fast(items)
        out.append(
            (
                got is value,
                same is items,
                items[1] is value,
                value in items,
                items.count(value),
            )
        )
    return out


def two_sums(values):
    manual = 0
    for v in values:
        manual += v
    return sum(values), manual


def case_builtin_sum_of_floats(jit):
    """sum() rounds as this interpreter's sum does, which need not match a += loop."""
    return each(
        jit(two_sums),
        [
            ([0.1] * 10,),
            ([1e100, 1.0, -1e100],),
            ([-0.0],),
            ([],),
            ([2**62, 2**62, 0.5],),
            ([True, True],),
            ([1e308, 1e308, -1e308],),
        ],
    )


def double_all(items):
    for i in range(len(items)):
        items[i] = items[i] * 2 + 1


def case_odd_element_late_in_a_list(jit):
    """A float, a huge int or None deep in a list of ints is handled where it stands."""
    fast = jit(double_all)
    lists = [[*range(300), odd, 7] for odd in (1, 0.5, 2**62, True, None)]
    return [(attempt(fast, items), items) for items in lists]


def index_by(keys):
    d = {}
    for i, k in enumerate(keys):
        d[k] = i
    return list(d.items())


def case_equal_keys_of_different_types(jit):
    """1, 1.0 and True are one key, and the first spelling is kept."""
    nan = float("nan")
    return each(
        jit(index_by),
        [
            ([1, 1.0, True],),
            ([-0.0, 0, False],),
            ([nan, nan, float("nan")],),
            ([2**53 + 1, 2.0**53],),
            ([1, [2]],),
        ],
    )


def set_order(values):
    s = set()
    for v in values:
        s.add(v)
    s.discard(values[0])
    return list(s), s.pop(), list(s | {5, 1000})


def case_int_set_iteration_order(jit):
    """A set of ints iterates and pops in the interpreter's table order."""
    return each(
        jit(set_order),
        [([8, 16, 0, 24, -1, -2],), ([i * 37 % 101 * 64 for i in range(40)],), ([1],)],
    )


def failing_access(which, items, d):
    items.append(which)
    if which == 0:
        return items[99]
    if which == 1:
        items[-99] = 0
    if which == 2:
        return d[1, "k"]
    if which == 3:
        return items.index(-1)
    if which == 4:
        return [].pop()
    return max(d)


def case_lookup_error_messages(jit):
    """Each failed lookup raises its own message after the earlier append."""
    items = []
    return each(jit(failing_access), [(i, items, {}) for i in range(6)]), items


def bump_nested(t):
    t[0] += [1]


def case_augmented_assignment_into_a_tuple(jit):
    """The inner list is extended even though the store into the tuple fails."""
    t, u = ([],), [[]]
    return each(jit(bump_nested), [(u,), (t,)]), t, u


def lookup(d, k):
    return d.get(k), k in d, d[k], len(d)


class Loud(dict):
    def __getitem__(self, key):
        return "overridden", key


def case_dict_subclasses(jit):
    """__missing__ and an overridden __getitem__ apply to subscripts only."""
    return each(
        jit(lookup),
        [
            ({1: 2}, 1),
            (collections.defaultdict(list), 1),
            (collections.Counter(), 1),
            (Loud({1: 2}), 1),
            ({}, 1),
        ],
    )
