"""Classes and instances: attribute lookup, operators, patching and lifetime."""

import collections
import dataclasses
import enum
import weakref


def attempt(fn, /, *args, **kwargs):
    """The call's result, or the type name and message of what it raised."""
    try:
        return fn(*args, **kwargs)
    except Exception as exc:
        return "raised", type(exc).__name__, str(exc)


def each(fn, calls):
    """The outcome of one call for every tuple of arguments, in order."""
    return [attempt(fn, *args) for args in calls]


class Point:
    def __init__(self, x):
        self.x = x

    def value(self):
        return self.x


class Slotted:
    __slots__ = ("x",)


class Computed:
    @property
    def x(self):
        print("x read")
        return 7


class Fallback:
    def __getattr__(self, name):
        return len(name)


def twice_x(obj):
    return obj.x + obj.x


def case_one_attribute_site_many_kinds_of_object(jit):
    """After warming on one class, slots, properties and __getattr__ still work."""
    fast = jit(twice_x)
    warm = sum(fast(Point(i)) for i in range(2000))
    filled = Slotted()
    filled.x = 1.5
    return warm, each(
        fast,
        [(o,) for o in (filled, Slotted(), Computed(), Fallback(), Point("a"), None)],
    )


def assign(obj):
    obj.x = 1
    obj.y = 2


def case_attribute_stores_that_fail_halfway(jit):
    """Slots and read-only properties refuse a store after earlier ones succeeded."""
    slotted = Slotted()
    return each(jit(assign), [(Point(0),), (slotted,), (Computed(),)]), slotted.x


def call_value(obj):
    return obj.value()


def case_method_patched_between_calls(jit):
    """Patching a base class, a subclass or the instance changes the next call."""

    class Base(Point):
        pass

    class Child(Base):
        pass

    fast, obj = jit(call_value), Child(1)
    out = [sum(fast(obj) for _ in range(2000))]
    Base.value = lambda self: "base"
    out.append(attempt(fast, obj))
    Child.value = lambda self: "child"
    out.append(attempt(fast, obj))
    obj.value = lambda: "instance"
    out.append(attempt(fast, obj))
    del obj.value, Child.value, Base.value
    return out, attempt(fast, obj)


def patch_midway(obj, n):
    total = 0
    for i in range(n):
        total += obj.value()
        if i == n - 3:
            type(obj).value = lambda self: 0.25
    return total


def case_method_patched_during_the_loop(jit):
    """A method replaced inside a hot loop is used from the next iteration."""

    class Local(Point):
        pass

    return attempt(jit(patch_midway), Local(1), 3000)


class Odd(int):
    def __add__(self, other):
        return "Odd.add"

    def __radd__(self, other):
        return "Odd.radd"


class Metres(float):
    def __mul__(self, other):
        return "Metres.mul"


class Level(enum.IntEnum):
    LOW = 1


def arithmetic(a, b):
    return a + b, a * b, type(a).__name__, type(+a).__name__


def case_subclasses_of_int_and_float(jit):
    """Number subclasses keep their type and their overridden operators."""
    return each(
        jit(arithmetic),
        [
            (1, 2),
            (Odd(1), 2),
            (1, Odd(2)),
            (1.5, Odd(2)),
            (Metres(2), 3.0),
            (Level.LOW, 2),
        ],
    )


class Left:
    def __sub__(self, other):
        print("Left.sub")
        return NotImplemented

    def __rsub__(self, other):
        print("Left.rsub")
        return "left"


class Right(Left):
    def __rsub__(self, other):
        print("Right.rsub")
        return NotImplemented


def subtract_in_place(a, b):
    a -= b
    return a


def case_reflected_operator_order(jit):
    """A subclass's reflected method goes first, and the same type is not asked twice."""
    return each(
        jit(subtract_in_place),
        [(1, Left()), (Left(), Right()), (Left(), Left()), (Right(), Left())],
    )


class Backwards(list):
    def __getitem__(self, i):
        return super().__getitem__(-1 - i)

    def append(self, x):
        super().append(x * 100)


def use_list(items):
    items.append(4)
    return items[0], list(items), [items[i] for i in range(len(items))]


def case_list_subclass_overrides(jit):
    """Overridden indexing and append are used, while iteration ignores them."""
    return each(jit(use_list), [([1, 2],), (Backwards([1, 2]),), (collections.deque([1, 2]),)])


@dataclasses.dataclass(frozen=True, order=True)
class Pair:
    a: int
    b: float = 0.0

    def __post_init__(self):
        if self.a < 0:
            raise ValueError(f"negative: {self.a}")


def use_pairs(a, b, mutate):
    p = Pair(a, b)
    if mutate:
        p.a = 0
    return p.a, p.b, repr(p), p < Pair(2), p == dataclasses.replace(p)


def case_dataclass_annotations_do_not_convert(jit):
    """Fields hold what they are given; validation and freezing still apply."""
    return each(
        jit(use_pairs),
        [(1, 2.0, False), (2.5, 2**70, False), (-1, 0, False), (1, 0, True)],
    )


class Noisy:
    def __init__(self, name):
        self.name = name

    def __del__(self):
        print("del", self.name)


def lifetimes():
    kept = Noisy("kept")
    Noisy("temporary")
    print("one")
    x = Noisy("first")
    x = Noisy("second")
    print("two")
    del x
    print("three")


def case_finalisers_run_when_the_last_reference_goes(jit):
    """Temporaries die at once, and an unused local lives until the function returns."""
    jit(lifetimes)()
    print("returned")


def read_x(obj):
    return obj.x


def case_arguments_are_not_kept_alive(jit):
    """Once the call is over, nothing holds on to its argument."""
    fast = jit(read_x)
    out = []
    for i in range(3):
        obj = Point(i)
        ref = weakref.ref(obj)
        out.append(fast(obj))
        del obj
        out.append(ref() is None)
    return out


def record(cls, x):
    cls.history.append(x)
    obj = cls()
    obj.count += 1
    cls.count += 10
    return obj.count, cls.count


def case_class_attributes_are_really_mutated(jit):
    """Class-level lists and counters change; += on an instance only shadows them."""
    cls = type("Tracker", (), {"history": [], "count": 0})
    return each(jit(record), [(cls, 1), (cls, 2)]), cls.history, cls.count


def case_used_as_methods_with_super(jit):
    """A wrapped function binds as a method, and zero-argument super follows the MRO."""

    class Root:
        def path(self):
            return ["root"]

    class A(Root):
        @jit
        def path(self):
            return ["a", *super().path()]

    class B(Root):
        def path(self):
            return ["b", *super().path()]

    class Both(A, B):
        pass

    return (
        attempt(A().path),
        attempt(Both().path),
        attempt(A.path, Both()),
        A.path.__name__,
    )
