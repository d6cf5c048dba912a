"""Loops as users write them, on short vectors, masks, records and dates, stay in native code."""

import cmath
import weakref

import numpy as np
import pvjit
import pytest
import scipy.special
from support import assert_native, check, check_without_exits

TRADE = np.dtype([("side", "S1"), ("price", "f8"), ("at", "M8[s]"), ("symbol", "U4")])


def noise(*shape):
    return np.random.default_rng(len(shape)).normal(size=shape)


def trades():
    made = np.zeros(40, TRADE)
    made["side"], made["symbol"] = [b"B", b"S"] * 20, ["AB", "ABCD", "", "É"] * 10
    made["price"], made["at"] = noise(40), np.arange(40) * 45
    return made


def push(v, field):
    for _ in range(20):
        x, y, z = np.cross(v, field)
        v = v + 0.01 * np.array([x, y, z]) / np.linalg.norm(v)
    return v


def filter_states(observed):
    state, covariance, change = np.zeros(2), np.eye(2), np.array([[1.0, 0.1], [0.0, 1.0]])
    for row in observed:
        covariance = change @ covariance @ change.T + np.diag(np.array([0.1, 0.2]))
        gain = covariance @ np.linalg.inv(covariance + np.eye(2))
        state = state + np.dot(gain, row - state)
    return state, np.linalg.det(covariance), np.triu(covariance)


def rank_rows(rows):
    out = np.zeros(rows.shape)
    for t in range(len(rows)):
        row = rows[t].copy()
        row[row < -1.0] = 0.0
        out[t, np.argsort(row)[-2:]] = np.median(row) + np.cumsum(row[row > 0.0]).sum()
    return out, np.searchsorted(np.sort(rows[0]), 0.0)


def shuffle_shapes(grid):
    for _ in range(3):
        grid = np.roll(grid, 1, axis=0) - np.flip(grid) + np.tile(grid[0, :2], 2)
    return np.concatenate((grid.ravel(), np.repeat(grid, 2, axis=1).sum(axis=0)))


def visit_cells(cube):
    total = 0.0
    for i, j, k in np.ndindex(cube.shape):
        total = total * 0.5 + cube[i, j, k] * (i - j + k)
    return total, cube.max(axis=(1, 2))


def sum_buys(rows, window):
    total = 0.0
    for trade in rows:
        symbol = trade["symbol"]
        if trade["side"] == b"B" and symbol in ("AB", "É") and trade["at"] - rows[0]["at"] < window:
            total += trade["price"]
    return total, symbol


def price(xs):
    total = 0j
    for x in xs:
        total += scipy.special.ndtr(x) * np.sign(x) + np.clip(x, -1, 1) + cmath.exp(1j * float(x))
    return total, scipy.special.erfc(xs) + 1.0


def pair_forces(positions, masses):
    apart = positions[:, 0:1].T - positions[:, 0:1]
    return masses * masses.T * apart


@pytest.mark.parametrize(
    ("function", "make"),
    [
        (push, lambda: (noise(3), np.array([0.0, 0.5, 1.0]))),
        (filter_states, lambda: (noise(20, 2),)),
        (rank_rows, lambda: (noise(20, 9),)),
        (shuffle_shapes, lambda: (noise(5, 4),)),
        (visit_cells, lambda: (noise(2, 3, 4),)),
        (sum_buys, lambda: (trades(), np.timedelta64(20, "m"))),
        (price, lambda: (noise(30),)),
        (pair_forces, lambda: (noise(6, 3), noise(6, 1))),
    ],
    ids=lambda each: each.__name__.strip("<>"),
)
class TestPrograms:
    def test_they_are_compiled_once_and_whole(self, function, make):
        jitted = check_without_exits(function, make, make)
        assert "stayed slow" not in jitted.explain() and jitted.stats()["compilations"] == 1

    @pytest.mark.parametrize("period", [3, 11])
    def test_an_exit_anywhere_changes_nothing(self, function, make, period):
        check(function, make, make, make, _exit_period=period)


@pytest.mark.parametrize(
    ("function", "make"),
    [
        (filter_states, lambda: (noise(20, 3),)),
        (lambda a: np.linalg.solve(a, a[0]), lambda: (np.ones((3, 3)),)),
        (lambda a: np.linalg.cholesky(a), lambda: (-np.eye(3),)),
        (lambda a, at: a[at], lambda: (noise(4), np.array([0, 4]))),
        (lambda a, mask: a[mask], lambda: (noise(4), np.ones(5, bool))),
    ],
)
def test_errors_are_numpys(function, make):
    assert check(function, make).stats()["completed_calls"] == 0


@pytest.mark.parametrize("share", [0, 0.002, 0.05, 0.5, 1])
def test_masks_of_any_density(share):
    def masked(a, mask):
        a[mask] = a[mask] * 2
        return np.flatnonzero(mask), a[::2][mask[::2]]

    def make(length):
        return lambda: (noise(length), np.random.default_rng(length).random(length) < share)

    check_without_exits(masked, *map(make, (0, 7, 8, 33, 127, 128, 129, 5000)))


def test_a_string_is_compared_with_an_argument():
    def count(names, wanted):
        return sum([1 for i in range(len(names)) if names[i] == wanted])

    names = np.array(["ab", "a", "", "a\0b"] * 50)
    cases = [(names, wanted) for wanted in ("ab", "", "a\0b", "a\0", "abcd", b"ab", None)]
    check(count, *cases, _eager=True)


def test_a_string_is_a_copy_with_one_identity():
    def replace(names):
        first = names[0]
        names[0] = names[1]
        kept = [first, first]
        return first == "ab", kept, kept[0] is kept[1]

    check(replace, lambda: (np.array(["ab", "cd"]),))


def test_an_array_that_is_used_again_is_a_new_one():
    @pvjit.jit
    def watched(seen, length):
        for i in range(length):
            made = np.zeros(3)
            made[i % 3] += 1.0
            seen.append((weakref.ref(made) if i % 2 else None, made.sum()))

    seen = []
    watched(seen, 50)
    assert all(total == 1.0 and (ref is None or ref() is None) for ref, total in seen)
    assert len(seen) == 50
    assert_native(watched)
