"""Lists, tuples, dicts, sets, strings, queues, heaps and big integers, used in place."""

import collections
import heapq
import sys

import pvjit
import pytest
from speculation import check_forced_exits, check_surprises, name_of, warmed
from support import assert_native, not_sanitized, peak_bytes


def lists(n):
    items, out = [0.5, 1.5, 2.5], []
    for i in range(n):
        items.append(items[-1] * 0.5 + i)
        items[i % 3], items[-2] = items[-2], items[i % 3]
        items[:2] = items[1::-1]
        if i % 4 == 0:
            out.append((items.pop(), items.pop(0), len(items), 1.5 in items))
            items += [1.0] * 2
    return items, out


def tuples(n):
    best, seen = (0, 0.0), ()
    for i in range(n):
        pair = (i * 7 % 11, i / 4)
        low, high = pair
        best = pair if pair > best else best
        seen = seen[-2:] + (pair[i % 2] + low - high,)
    return best, seen


def dicts(n):
    counts, groups = {}, {}
    for i in range(n):
        key = (i % 5 * 8, f"k{i % 3}", (i % 2, -1))[i % 3]
        counts[key] = counts.get(key, 1000) + 1
        groups.setdefault(i % 4, []).append(key)
        if i % 7 == 0:
            counts.pop(key)
    return [(value, key) for key, value in counts.items()], groups


def sets(n):
    seen, repeats = set(), 0
    for i in range(n):
        repeats += i * 32 % 200 in seen
        seen.add(i * 32 % 200)
        seen.discard(i * 8)
    return list(seen), repeats


def strings(n):
    out, text = [], ""
    for i in range(n):
        earlier = text
        text += "a Bé€,😀"[i % 7]
        words = text[-9:].strip().lower().split(",")
        out.append((earlier, "-".join(words), text.find("€", i // 2), chr(ord(text[-1]) + 1)))
    return out


def binary(n):
    data, total = bytearray(b"ab"), 0
    for i in range(n):
        data.append(b"xyz"[i % 3])
        data[i] ^= 1
        total += data[i - 1]
    return data.decode(), bytes(data[::7]), total


def queues(n):
    queue, recent, out = collections.deque([0]), collections.deque(maxlen=3), []
    for i in range(n):
        for step in range(3):
            queue.append(i + step)
        queue.appendleft(queue.pop())
        recent.append(queue.popleft())
        out.append(recent[0])
    return queue, out


def heaps(n):
    heap, out = [], []
    for i in range(n):
        # Equal but distinguishable, so that the order of ties shows.
        heapq.heappush(heap, (i * 7 % 5, 1.0 if i % 2 else 1))
        if i % 3 == 2:
            out.append(heapq.heappop(heap))
    return heap, out


def reductions(n):
    out = []
    for i in range(n):
        row = [1e16, i * 0.1, -1e16, i % 3]
        out.append((sum(row), min(row), max(row, key=abs), any(row), all(row), sorted(row)))
        out.append(isinstance(row[i % 4], (str, int)))
    return out


def big_integers(n):
    low, high, out = 3**100, 5**100, []
    for i in range(n):
        low, high = high, low * i + high
        out.append((high % 1000, high >> 200, -low // 7, low < high, high.bit_length()))
    return out


def shared_numbers(n):
    floats, ints, kept = [n * 0.5, n * 0.25], [n * 100, n * 200], []
    table = {"sum": n * 1.5}
    for i in range(n):
        before = floats[0], ints[0]
        if i % 5 == 0:
            floats[1], ints[1] = floats[0], ints[0]
            kept += [floats[:], table["sum"]]
        floats[0] += 1.5
        # Through the cached ints, and across the limit of one digit.
        ints[0] = (ints[0] + 1, 5, 2**30 + i, -i)[i % 4]
        table["sum"] += 1.0
        kept.append((before, floats[1], ints[1]))
    return kept, floats, ints, table


@pytest.mark.parametrize(
    "function",
    [
        *(lists, tuples, dicts, sets, strings, binary, queues, heaps),
        *(reductions, big_integers, shared_numbers),
    ],
    ids=name_of,
)
def test_operations_stay_native(function):
    warmed(function)


@pytest.mark.parametrize("function", [lists, tuples, dicts, shared_numbers], ids=name_of)
def test_an_exit_leaves_each_write_made_once(function):
    check_forced_exits(function)


def bump_each(container, keys):
    for key in keys:
        container[key] += 1
    return len(container)


class Doubled(list):
    def __getitem__(self, index):
        return super().__getitem__(index) * 2


def test_a_subscript_that_is_not_what_it_was():
    keys = [0, 1, -1] * 20
    check_surprises(
        bump_each,
        lambda: ([1000, 2000], keys),
        *[lambda key=key: ([1, 2], [*keys, key]) for key in (2, -3, 2**64, True, 0.0)],
        lambda: ([2**63 - 9, 2**30 - 9], keys),
        lambda: (Doubled([1, 2]), keys),
        lambda: ((1, 2), keys),
        lambda: (bytearray([1, 240]), keys),
    )


def test_a_key_that_is_not_what_it_was():
    keys = [0, 1] * 30
    check_surprises(
        bump_each,
        lambda: ({0: 1, 1: 2}, keys),
        *[lambda key=key: ({0: 1, 1: 2}, [*keys, key]) for key in (2, 1.0, 2**61, (1, 2), [])],
        lambda: ({0.0: 1, True: 2}, keys),
        lambda: (collections.Counter(), keys),
    )


def change_in_a_loop(container, change, when):
    seen = []
    for item in container:
        seen.append(item)
        if len(seen) == when:
            change(container)
    return seen


@pytest.mark.parametrize(
    ("kind", "changes"),
    [
        (list, [list.clear, list.pop, list.reverse, lambda x: x.extend(range(500))]),
        (dict.fromkeys, [dict.popitem, lambda x: x.update({-1: x.pop(0)}), dict.clear]),
        (set, [set.pop]),
        (collections.deque, [collections.deque.rotate]),
    ],
    ids=["list", "dict", "set", "deque"],
)
def test_a_container_changes_while_it_is_walked(kind, changes):
    makers = [lambda change=change: (kind(range(60)), change, 40) for change in changes]
    check_surprises(change_in_a_loop, lambda: (kind(range(60)), len, 40), *makers)


class Key:
    """Prints each call, so that their number and order are compared."""

    def __init__(self, value, victim=None):
        self.value, self.victim = value, victim

    def __repr__(self):
        return f"Key({self.value})"

    def __hash__(self):
        print("hash", self)
        return self.value % 3

    def __eq__(self, other):
        self.meet(other)
        return self.value == other.value

    def __lt__(self, other):
        self.meet(other)
        return self.value < other.value

    def meet(self, other):
        print(self, other)
        for each in (self, other):
            if each.victim:
                each.victim.clear()


def count_keys(n, when):
    counts, seen = {}, set()
    for i in range(n):
        key = Key(i % 7, counts if i == when else None)
        counts[key] = counts.get(key, 0) + (key in seen)
        seen.add(Key(i % 5))
    return counts


def heap_of_keys(n, when):
    heap = []
    for i in range(n):
        heapq.heappush(heap, Key(i * 5 % 7, heap if i == when else None))
        if i % 2:
            heapq.heappop(heap)
    return heap


@pytest.mark.parametrize("function", [count_keys, heap_of_keys], ids=name_of)
def test_keys_are_compared_as_often_as_in_cpython_and_may_empty_their_container(function):
    check_surprises(function, lambda: (40, -1), lambda: (40, 30))


def sizes(lines):
    found = []
    for line in lines:
        made = [line.split(), line.split(","), list(each for each in line), [*line][:3][::-1]]
        found.append((made, [sys.getsizeof(each) for each in made]))
    return found


def test_new_lists_have_the_room_that_cpython_gives_them():
    lines = [text * count for text in ("a", "a,", " ab", " ") for count in range(15)]
    warmed(sizes, lambda: (lines,))


def reversals(n):
    kept = []
    for i in range(n):
        items = [i, 1, 2, 3]
        part = items[1:]
        items[:3] = part[::-1]
        items[1:3] = items[:2][::-1]
        items[:2] = pair = [i, i + 1]
        kept.append((items, part, pair, kept[-1:][::-1] == kept[-1:]))
    return [each[:3] for each in kept]


def test_only_a_list_that_nothing_else_has_is_reused():
    warmed(reversals)
    check_forced_exits(reversals)


def growing(n):
    text, kept = "", []
    for i in range(n):
        text += "é" if i == 40 else str(i)
        if i % 9 == 0:
            kept.append(text)
        other = text
        text = text + other[:1]
    return text, other, kept


def test_a_string_that_grows_leaves_its_other_holders_alone():
    warmed(growing)
    check_forced_exits(growing)


def lengthen(pieces):
    text = pieces[0] + "."
    for piece in pieces:
        text += piece
    return len(text)


@not_sanitized
@pytest.mark.parametrize("eager", [False, True])
def test_a_string_grows_without_being_copied(eager):
    pieces = ["x" * 40_000_000] * 3
    jitted = pvjit.jit(lengthen, _eager=eager)
    assert jitted(["x"] * 1000) == lengthen(["x"] * 1000)
    assert peak_bytes(jitted, pieces) < 1.3 * lengthen(pieces)
    assert_native(jitted)
