"""Attributes, methods, operators and constructors, and classes that change under compiled code."""

import collections
import dataclasses
import itertools
import re
import typing
import weakref

import pytest
from speculation import agree, check_forced_exits, check_surprises, name_of, twins, warmed
from support import assert_native


class Vector:
    __slots__ = ("x", "y")

    def __init__(self, x, y=0.0):
        self.x, self.y = x, y

    def __repr__(self):
        return f"{type(self).__name__}({self.x}, {self.y})"

    def __add__(self, other):
        if not isinstance(other, Vector):
            return NotImplemented
        return Vector(self.x + other.x, self.y + other.y)

    def __rmul__(self, by):
        return Vector(self.x * by, self.y * by)

    def __neg__(self):
        return -1 * self

    def __lt__(self, other):
        return self.x < other.x

    def __getitem__(self, axis):
        return (self.x, self.y)[axis]

    def __bool__(self):
        return self.x > 9


class Reflecting(Vector):
    """A subclass's reflected method goes first."""

    __slots__ = ()

    def __radd__(self, other):
        return Vector(-1.0) if other.x > 20 else NotImplemented

    def __gt__(self, other):
        return "reflected"


class Account:
    rate = 2

    def __init__(self, balance):
        self.balance = balance

    def deposit(self, amount, *, times=1):
        self.balance += amount * times
        return self

    @property
    def doubled(self):
        return self.balance * self.rate

    @doubled.setter
    def doubled(self, value):
        self.balance = value // self.rate

    @classmethod
    def opened(cls, balance):
        return cls(balance)

    @staticmethod
    def fee(amount):
        return amount % 3


class Savings(Account):
    rate = 3

    def __init__(self, balance):
        self.bonus = 1
        super().__init__(balance + 1)

    def deposit(self, amount, *, times=1):
        return super().deposit(amount + self.bonus, times=times)


class Audited(Account):
    def deposit(self, amount, *, times=1):
        return super().deposit(-amount, times=times)


class Both(Savings, Audited):
    pass


@dataclasses.dataclass(order=True)
class Item:
    weight: int
    tags: list = dataclasses.field(default_factory=list)

    def __post_init__(self):
        self.weight += 1


@dataclasses.dataclass(frozen=True, slots=True)
class Cell:
    row: int
    column: int = 0


Pair = collections.namedtuple("Pair", "left right")


class Range(typing.NamedTuple):
    low: float
    high: float = 9.0

    def width(self):
        return self.high - self.low


def operators(n):
    total, out = Vector(0.0), []
    for i in range(n):
        step = (Reflecting if i % 3 == 0 else Vector)(i * 0.5, y=1.0)
        total += -(0.5 * step) + step + step
        out.append((total + step, total < step, total > step, total[i % 2], not total))
    return out


def methods(n):
    out = []
    for i in range(n):
        account = (Account, Savings, Both)[i % 3].opened(i)
        account.deposit(i).deposit(account.fee(i), times=2).doubled += 7
        out.append(account.doubled)
    return out, vars(account)


def data_classes(n):
    best, seen = Item(0), {}
    for i in range(n):
        item = Item(weight=i * 7 % 11)
        item.tags.append(i)
        best = item if item > best else best
        seen[Cell(i % 3, column=i % 2)] = Cell(i % 2) == Cell(1)
    return best, seen


def named_tuples(n):
    pair, total = Pair(0, 1), 0.0
    for i in range(n):
        left, right = pair
        pair = Pair(right=left + i, left=pair.right)
        total += Range(i * 0.5).width() + pair[0] + (pair == (right, i))
    return pair, total


def aliases(n):
    previous, kept, out = Vector(0.0), [], []
    for i in range(n):
        fresh = Vector(i * 0.5)
        chosen = fresh if i % 3 else previous
        before = chosen.x
        fresh.x += 1.5
        previous.y += 1.0
        if i % 5 == 0:
            kept += [chosen, fresh]
        out.append((before, chosen.x, chosen.y, chosen is fresh, chosen is previous))
        previous = chosen
    return out, kept, [a is b for a, b in itertools.pairwise(kept)]


@pytest.mark.parametrize(
    "function", [operators, methods, data_classes, named_tuples, aliases], ids=name_of
)
def test_classes_stay_native(function):
    warmed(function)


@pytest.mark.parametrize("function", [methods, named_tuples, aliases], ids=name_of)
def test_an_exit_in_an_inlined_method_resumes_there(function):
    check_forced_exits(function)


def escapes_late(n, when):
    for i in range(n):
        inner = Vector(i, 0.5)
        outer = Savings(i)
        outer.owner, outer.again = inner, (inner, outer.bonus)
        get = lambda: inner.x  # noqa: E731
        if i == when:
            inner.x += 1
            return vars(outer), outer.owner is outer.again[0], get(), get.__qualname__
    return get()


def test_objects_that_did_not_escape_are_rebuilt_with_their_sharing():
    check_surprises(escapes_late, lambda: (60, -1), lambda: (60, 45))


def temporary_instances(n):
    total = 0
    for i in range(n):
        total ^= (Vector(i, 1) + Vector(2, i)).x & Account(i).deposit(1).balance & 7
    return total


def long_tuple(i):
    # Too long for CPython's free lists, which would hide the allocation.
    return i, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16, 17, 18, 19, 20, i


def temporary_tuples(n):
    total = 0
    for i in range(n):
        total ^= long_tuple(i)[-1] & 7
    return total


def temporary_functions(n):
    total = 0
    for i in range(n):

        def shifted(by):
            return (i + by) & 7

        total ^= shifted(1) + (lambda: shifted(2))()
    return total


def consumed_generators(n):
    total = 0
    for i in range(n):
        total ^= sum(k & i for k in range(3)) + any(k > i for k in range(2))
        for each in (k + 1 for k in range(2)):
            total ^= each
    return total


@pytest.mark.parametrize(
    "function",
    [temporary_instances, temporary_tuples, temporary_functions, consumed_generators],
    ids=name_of,
)
def test_what_does_not_escape_is_not_allocated(function):
    *_, last = warmed(function, emit="py")._listing().split("func.func @entry")
    assert "py.poll" in last
    assert re.findall(r"py\.(?:make|invoke|materialize|act)\b.*", last) == []


def build_and_add(kinds, others):
    for kind, other in zip(kinds, others):
        total = kind(1.0) + other
    return total


class Returns(Vector):
    def __init__(self, x):
        return x


class Replaced(Vector):
    def __new__(cls, x):
        return Vector(7.0)


class Unfinished(Vector):
    def __init__(self, x):
        self.x = x


def test_constructors_and_operators_that_go_wrong():
    def ending_with(kind, other):
        return lambda: ([Vector] * 40 + [kind], [Vector(1.0)] * 40 + [other])

    odd = [ending_with(kind, Vector(1.0)) for kind in (Returns, Replaced, Unfinished, Pair)]
    check_surprises(build_and_add, ending_with(Vector, Vector(1.0)), ending_with(Vector, 1), *odd)


PATCHED = """
SCALE = 2

class Base:
    {layout}
    bias = 1
    def __init__(self, x):
        self.x = x
    def value(self, by=1):
        return self.x * SCALE + self.bias + by
    def __add__(self, other):
        return self.x + other

class Child(Base):
    {layout_of_child}

class Other(Base):
    {layout_of_child}
    def value(self):
        return -self.x

def change(item):
    global SCALE
    {change}

def subject(n, when):
    item, out = Child(1000), []
    for i in range(n):
        out.append(item.value())
        {call}
        item.x += 1
        out.append((item.value(), Child(i).value(), item + 1, abs(i)))
    return out
"""
CLASS_CHANGES = [
    "Base.value = Other.value",
    "Child.value = lambda self: 0.5",
    "del Base.value",
    "Base.value.__defaults__ = (5,)",
    "Base.value.__code__ = (lambda self, by: by).__code__",
    "Child.bias = 0.5",
    "Child.x = property(lambda self: 3, lambda self, value: None)",
    "Child.__init__ = lambda self, x: setattr(self, 'x', -x)",
    "Base.__add__ = lambda self, other: 'added'",
    "Child.__setattr__ = lambda self, name, value: object.__setattr__(self, name, 4)",
    "Child.__bases__ = (Other,)",
    "SCALE = 0.5",
    "globals()['abs'] = str",
]
INSTANCE_CHANGES = ["item.__class__ = Other", "del item.x", "item.x = 2**70"]
DICT_CHANGES = [
    "item.value = lambda: 'own'",
    "item.bias = 50",
    "item.__dict__['x'] = 0.5",
    "item.__dict__ = {'bias': 7, 'x': 8}",
    "for k in range(40): setattr(item, f'a{k}', k)",
]


def check_change(change, call, slots=False):
    layouts = ("__slots__ = ('x',)", "__slots__ = ()") if slots else ("pass", "pass")
    function, twin = twins(
        PATCHED.format(layout=layouts[0], layout_of_child=layouts[1], change=change, call=call)
    )
    jitted = warmed(function, lambda: (40, -1), twin=twin)
    agree(jitted, twin, lambda: (40, 20))
    agree(jitted, twin, lambda: (40, -1))
    assert_native(jitted)


# A branch that was never taken would exit, and the change would be made in CPython. This call is
# made on every turn, so compiled code has to notice by itself.
ON_EVERY_TURN = "any(map(change, [item] * (i == when)))"


@pytest.mark.parametrize("change", [*CLASS_CHANGES, *INSTANCE_CHANGES, *DICT_CHANGES])
def test_a_change_in_mid_call_takes_effect_at_once(change):
    check_change(change, ON_EVERY_TURN)


@pytest.mark.parametrize("change", [*INSTANCE_CHANGES, "Base.x = 5"])
def test_a_change_to_an_instance_with_slots(change):
    check_change(change, ON_EVERY_TURN, slots=True)


def test_a_change_that_compiled_code_makes_itself():
    check_change("pass", "Base.bias = i; item.bias = item.bias + 1; Base.value = Base.value")


def count_accounts(items):
    return sum([isinstance(item, Account) for item in items])


def test_isinstance_asks_a_proxy_for_its_class():
    account = Account(1)
    items = [weakref.proxy(account), 1] * 30
    assert warmed(count_accounts, lambda: (items,))(items) == count_accounts(items)
