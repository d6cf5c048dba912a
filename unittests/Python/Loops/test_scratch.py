"""Private arrays and rows, which lanes and threads keep in scratch memory."""

import numpy as np
import pytest
from support import check

IN_LANES = "iterations at a time in vector lanes"


def loop_notes(jitted, header):
    """What `explain` says of the loop whose line has this text."""
    after = jitted.explain().partition(f"  {header}")[2]
    return "\n".join(line for line in after.splitlines()[1:6] if "# loop" in line)


def edit_distance(first, words, row):
    table = np.zeros((len(first) + 1, words.shape[1] + 1), np.int32)
    for i in range(1, len(first) + 1):
        table[i, 0] = i
        for j in range(1, words.shape[1] + 1):
            cost = 0 if first[i - 1] == words[row, j - 1] else 1
            table[i, j] = min(table[i - 1, j] + 1, table[i, j - 1] + 1, table[i - 1, j - 1] + cost)
    return table[-1, -1]


def distances(first, words):
    out = np.empty(len(words), np.int64)
    for row in range(len(words)):
        out[row] = edit_distance(first, words, row)
    return out


def letters(*shape):
    return np.random.default_rng(1).integers(0, 4, shape, np.uint8)


@pytest.mark.parametrize("options", [{}, {"threads": 2, "_eager": True}], ids=["default", "eager"])
def test_each_lane_and_thread_has_a_table_of_its_own(options):
    calls = [(letters(19), letters(count, 23)) for count in (70, 16, 3, 0)]
    jitted = check(distances, *calls, **{"threads": 2} | options)
    notes = loop_notes(jitted, "for row")
    assert IN_LANES in notes and "runs on threads" in notes
    assert jitted.stats()["completed_calls"] == len(calls)


def test_tables_that_do_not_fit_the_scratch_memory_are_ordinary_arrays():
    def corner(side, row):
        table = np.zeros((side, side))
        table[row, row] = row
        return table[3, 3] + table[row, row]

    def corners(side):
        out = np.zeros(20)
        for row in range(20):
            out[row] = corner(side, row)
        return out

    assert IN_LANES in check(corners, (30,), (1500,), (-1,), (10,), _eager=True).explain()


def test_a_table_that_escapes_keeps_the_loop_in_order():
    def rows(count):
        last = np.zeros(2)
        for i in range(count):
            row = np.zeros(2)
            row[0] = last[0] + i
            last = row
        return last

    assert "no lanes: it makes or uses objects" in check(rows, (50,), _eager=True).explain()


def smooth(series, out):
    for i in range(len(series)):
        level = 0.0
        for t in range(series.shape[1]):
            level += (series[i, t] - level) / float(series[i, t])
            out[i, t] = level


@pytest.mark.parametrize("dtype", ["f8", "f4", "i2", "u1"])
def test_rows_are_interleaved_and_written_back(dtype):
    def make(count, length):
        series = np.random.default_rng(2).integers(1, 99, (count, length)).astype(dtype)
        return series, np.zeros((count, length), dtype if dtype[0] == "f" else "f4")

    shapes = [(37, 41), (33, 16), (16, 9), (21, 5), (40, 2)]
    jitted = check(smooth, *[lambda shape=shape: make(*shape) for shape in shapes], _eager=True)
    assert IN_LANES in loop_notes(jitted, "for i")


def test_no_row_is_written_beyond_a_failure():
    def make():
        series = np.ones((40, 20))
        series[21, 7] = 0
        return series, np.full((40, 20), -1.0)

    check(smooth, make, _eager=True)


def blur(image):
    out = np.empty(image.shape, np.uint8)
    for y in range(image.shape[0]):
        for x in range(image.shape[1]):
            for c in range(image.shape[2]):
                total = 0
                for dx in range(-2, 3):
                    total += int(image[y, max(0, min(x + dx, image.shape[1] - 1)), c])
                out[y, x, c] = total // 5
    return out


def test_the_pixels_of_an_image_get_the_lanes_and_not_its_channels():
    images = [letters(3, 70, 3) * 60, letters(2, 37, 4) * 60, letters(2, 3, 3)]
    jitted = check(blur, *[(image,) for image in images], threads=1)
    assert IN_LANES in loop_notes(jitted, "for x")


def test_a_periodic_border_is_left_to_the_checked_loop():
    def neighbours(ring):
        n = len(ring)
        out = np.empty(n)
        for i in range(n):
            out[i] = ring[(i - 2) % n] - ring[(i + 1) % n]
        return out

    rings = [(np.arange(n) ** 2.0,) for n in range(70, 0, -1)]
    assert IN_LANES in check(neighbours, *rings, threads=1).explain()
