"""The families of operators, methods and builtins on containers."""

import functools
from collections.abc import Iterator

from pvjit.evidence.database.family import Family
from pvjit.evidence.database.object_family import collected, family

SEQUENCES = "ints, floats, mixed, tuple, str, unicode, bytes, bytearray"
CONTAINERS = "ints, tuple, str, bytes, bytearray, dict, set, deque"
OPERATOR_FUNCTIONS = {
    "add lt le eq ne gt ge": "int int, float small, big small, str str",
    "sub mul truediv floordiv mod": "int int, float small, big small",
    "and_ or_ xor": "int int, bool bool, big small, set set",
    "lshift rshift": "int small, big small",
    "pow": "float small, int small",
}
CLASSES = """\
class Base:
    def scaled(self, x):
        return x * 2
class Child(Base):
    def scaled(self, x):
        return super().scaled(x) + x
"""


def each_with(firsts: str, rest: str) -> str:
    return ", ".join(f"{first} {rest}" for first in firsts.split(","))


def with_itself(kinds: str) -> str:
    return ", ".join(f"{kind} {kind}" for kind in kinds.split(","))


def operations() -> Iterator[Family]:
    new = functools.partial(family, "containers")
    indexed = each_with(f"{SEQUENCES}, deque", "index")
    yield new("sequence[i]", {"a[b]": f"{indexed}, ints bool", "a[-1]": "ints, tuple, str"})
    yield new(
        "sequence[i] = x",
        {
            "a[b] = c\nr = None": "ints index int, floats index float, mixed small float, "
            "bytearray small code, deque small small"
        },
    )
    yield new(
        "sequence[i] += x",
        {
            "a[b] += c\nr = a[b]": "ints small int, floats small float, bytearray small small",
            "r = a[0]\na[0] += b": "ints int, floats float, mixed float",
        },
    )
    yield new("del sequence[i]", {"del a[b]\nr = None": each_with("ints, bytearray", "index")})
    yield new(
        "sequence[i:j]",
        {
            "a[b:c]": each_with("ints, tuple, str, unicode, bytes, bytearray", "index index"),
            "a[b:]": "ints index, str index",
            "a[:b]": "ints index, str index",
            "a[b::c]": "ints small index, unicode small index",
            "a[::-1]": "ints, str",
        },
    )
    yield new(
        "sequence[i:j] = s",
        {
            "a[b:c] = d\nr = None": "ints small small ints, ints small small tuple, "
            "bytearray small small bytes",
            "a[:b] = a[b::-1]\nr = None": "ints index",
            "a[b:c] = a[b:c][::-1]\nr = None": "ints small small",
            "a[b:c] = a\nr = None": "ints small small",
            "a[::b] = c\nr = None": "ints small floats",
            "del a[b:c]\nr = None": "ints index index",
        },
    )
    keyed = "dict key, names str, names unicode, dict tuple, dict float, dict bool, dict big"
    yield new("dict[k]", {"a[b]": keyed})
    yield new(
        "dict[k] = x",
        {
            "a[b] = 2.5\nr = None": "dict key, names str, names key, dict tuple, dict float",
            "a[b] += 1\nr = None": "dict key, names str",
        },
    )
    yield new("del dict[k]", {"del a[b]\nr = None": "dict key, names str"})
    yield new(
        "x in container",
        {
            "b in a": "ints int, floats small, strs needle, tuple small, str needle, "
            "unicode needle, bytes code, bytearray bytes, dict key, names str, dict tuple, "
            "set key, set str, set tuple, set float, deque small",
            "b not in a": "set key",
        },
    )
    joined = with_itself("ints, tuple, str, bytes, bytearray, deque")
    yield new(
        "sequence + sequence",
        {
            "a + b": f"{joined}, str unicode",
            "r = a\nr += b": "ints tuple, str unicode, bytearray bytes",
        },
    )
    yield new(
        "sequence * n",
        {
            "a * b": each_with("ints, tuple, unicode, bytes, bytearray, deque", "small"),
            "b * [a]": "float small",
            "r = a\nr *= b": "mixed small",
        },
    )
    yield new(
        "container == container",
        {
            "a == b, a != b": with_itself(f"{CONTAINERS}, unicode")
            + ", ints floats, str unicode, bytes bytearray, ints tuple"
        },
    )
    yield new(
        "container < container",
        {"a < b, a <= b, a > b, a >= b": with_itself("ints, tuple, str, unicode, bytes, set")},
    )
    yield new("set | set", {"a | b, a & b, a - b, a ^ b": "set set"})
    yield new("not container", {"not a, 1 if a else 2": CONTAINERS})
    yield new("len(container)", {"len(a)": CONTAINERS})
    yield new(
        "x, y = container",
        {
            "x, y = a\nr = y, x": "floats, tuple, str, dict, deque",
            "x, y, z = a\nr = z, y, x": "ints, bytes, bytearray, set",
            "x, *y, z = a\nr = z, y, x": "ints, tuple, unicode",
            "[*a, *b], (*b, 1)": "ints tuple",
        },
    )
    yield new(
        "for x in container",
        {
            collected("a"): f"{SEQUENCES}, dict, set, deque",
            collected("reversed(a)"): "ints, tuple",
            collected("enumerate(zip(a, b))"): "floats str",
        },
    )


def methods() -> Iterator[Family]:
    new = functools.partial(family, "container methods")
    keyed = "dict key, names str, dict tuple"
    table = {
        "list.append": {"a.append(b)": "ints int, floats float, mixed tuple"},
        "list.pop": {"a.pop()": "ints, mixed", "a.pop(b)": "floats index"},
        "list.insert": {"a.insert(b, 0)": "floats index"},
        "list.reverse": {"a.reverse()": "ints"},
        "list.copy": {"a.copy()": "ints, mixed"},
        "dict.get": {
            "a.get(b)": f"{keyed}, dict float",
            "a.get(b, 0) + 1": "dict key, names unicode",
        },
        "dict.items": {
            "r = []\nfor k, v in a.items():\n    r.append((v, k))": "dict, names",
            "list(a.items())": "dict",
        },
        "dict.keys": {collected("a.keys()"): "dict", "b in a.keys()": "names str"},
        "dict.values": {collected("a.values()"): "dict", "sum(a.values())": "names"},
        "dict.pop": {"a.pop(b)": keyed, "a.pop(b, None)": "dict key"},
        "dict.setdefault": {"a.setdefault(b, [])": keyed, "a.setdefault(b)": "dict key"},
        "set.add": {"a.add(b)": "set key, set str, set tuple, set float"},
        "deque.append": {"a.append(b)": "deque small, deque tuple"},
        "deque.appendleft": {"a.appendleft(b)": "deque small"},
        "deque.pop": {"a.pop()": "deque", "r = []\nwhile a:\n    r.append(a.pop())": "deque"},
        "deque.popleft": {
            "a.popleft()": "deque",
            "r = []\nwhile a:\n    r.append(a.popleft())": "deque",
        },
        "heapq.heappush": {
            "heapq.heappush(a, b)": "ints int, floats float, strs needle, pairs tuple, "
            "mixed float, ints big"
        },
        "heapq.heappop": {
            "heapq.heappop(a)": "ints, floats, strs, pairs, mixed",
            "heapq.heapify(a)\nr = []\nwhile a:\n    r.append(heapq.heappop(a))": "ints, pairs",
        },
        "bytearray.append": {"a.append(b)": "bytearray code, bytearray bool"},
    }
    for name, spellings in table.items():
        yield new(name, spellings)


def builtins() -> Iterator[Family]:
    new = functools.partial(family, "builtins on objects")
    table = {
        "isinstance": {
            "isinstance(a, int), isinstance(a, (str, (list, float)))": "int, bool, float, ints",
            "isinstance(a[0], int), isinstance(a[0], float | None)": "mixed",
        },
        "type": {"type(a)": "int, bool, big, tuple", "type(a[0]) is int": "mixed"},
        "next": {"next(iter(a))": "ints, str, dict", "next(iter(a), None)": "tuple, set"},
        "iter": {"x = iter(a)\nr = next(x, 0), list(x), list(x)": "ints, tuple, unicode, deque"},
        "sum": {
            "sum(a)": "ints, floats, mixed, tuple, bytes",
            "sum(a, b)": "ints float, floats int",
            "sum(x for x in a)": "ints, floats, mixed",
            "sum((a, 1))": "int, float",
            "sum(x * b for x in a)": "floats float, ints int, mixed small",
        },
        "any": {"any(a)": "ints, floats, mixed, strs", "any(x > 1 for x in a)": "mixed"},
        "all": {"all(a)": "ints, floats, mixed, strs", "all(x > 0 for x in a)": "mixed"},
        "min and max of a container": {
            "min(a), max(a)": "ints, floats, mixed, pairs, str",
            "min(a, default=None), max(a, key=abs)": "ints",
            "min(x for x in a), max((x for x in a), default=0)": "ints, floats, mixed, strs",
        },
        "sorted": {
            "sorted(a)": "ints, floats, mixed, pairs, unicode, dict",
            "sorted(a, key=lambda x: x[0], reverse=b)": "pairs bool",
        },
        "list": {"list(a)": "ints, tuple, unicode, dict, set", "list(range(a))": "small"},
        "tuple": {"tuple(a)": "ints, tuple, str", "tuple(x + 1 for x in a)": "ints"},
        "math.dist": {
            "math.dist(a, b)": "point point, floats floats, tuple point",
            "math.dist((a, 0.1, b), (1, b, 0.3))": "float int",
        },
    }
    for name, spellings in table.items():
        yield new(name, spellings)
    for names, signatures in OPERATOR_FUNCTIONS.items():
        for name in names.split():
            spellings = {f"operator.{name}(a, b)": signatures}
            yield new(f"operator.{name}", spellings, "import operator\n")
    calls = {"Child().scaled(a)": "int, float, str", "super(Child, Child()).scaled(a)": "int"}
    yield new("super", calls, CLASSES)
