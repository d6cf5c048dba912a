"""The baseline tier against plain `python`: each program is compiled, and then surprised."""

import os
import sys
import textwrap

import pytest

PRELUDE = """
import sys, traceback

def show(function, *args):
    try:
        print(repr(function(*args)))
    except BaseException as error:
        print(repr(error), repr(error.__context__), getattr(error, "name", None))
        print([(f.name, f.lineno, f.colno) for f in traceback.extract_tb(error.__traceback__)])

def warm(function, *args):
    for _ in range(1500):
        function(*args)
    show(function, *args)

class Noisy:
    def __init__(self, name):
        self.name = name
    def __del__(self):
        if self.name:
            print("freed", self.name)
"""

PROGRAMS = {
    "ints": """
        import itertools
        def subject(a, b):
            return (a + b, a - b, a * b, a // b, a % b, a & b, a | b, a ^ b, -a, ~a, a / b, a < b,
                    a == b, a << (b & 63), a >> (b & 63), (a * b) * (a * b) % 7, a % b is a)
        edges = [1, -1, 7, -8, 257, 2**30 - 1, 2**30, -(2**30), 2**53 + 1, 2**60 - 1, -(2**60) + 1]
        for usual in (5, 3), (2**40, -(2**35)):
            warm(subject, *usual)
            for a, b in itertools.product([*edges, 0, 2**63, 2**64 - 1, -(2**64), True], repeat=2):
                show(subject, a, b)
    """,
    "floats": """
        import itertools
        def subject(a, b):
            return a + b, a - b, a * b, a / b, -a, a < b, a <= b, a > b, a >= b, a == b, a != b
        for usual in (0.5, 1.5), (3, 0.5):
            warm(subject, *usual)
            edges = [0.0, -0.0, 1e308, 5e-324, float("inf"), float("nan"), 2**53 + 1, 2.0**53, -7]
            for a, b in itertools.product(edges, repeat=2):
                show(subject, a, b)
    """,
    "a number that is shared is not overwritten": """
        class Box: pass
        def subject(n):
            box, items, kept, total, x = Box(), [0], [], 1000, 0.5
            for i in range(n):
                total += 1000
                x = x + (x := x + 1.0)
                box.total = items[0] = total
                box.total += 1
                if i % 3:
                    kept.append((total, x, box.total))
            return kept, items
        warm(subject, 5)
    """,
    "items": """
        def subject(items, index):
            return items[index], items[-1], items[:index], index in items if items else None
        for usual in [1, 2], (1, 2), b"ab":
            warm(subject, usual, 1)
        for items in [], [5], (5,), b"x", "é中", {1: 2, -1: 3}, range(4):
            for index in 0, -1, -2, 1, 2**40, True, None:
                show(subject, items, index)
    """,
    "attributes": """
        class Base:
            shared = 1
            def method(self): return 2
        class Point(Base):
            def __init__(self): self.x = 3
        def subject(point):
            point.y = point.x
            return point.x, point.shared, point.method(), Point.shared, list(vars(point))
        def own(**attributes):
            point = Point()
            for name, value in attributes.items():
                setattr(point, name, value)
            return point
        changes = [
            "Base.shared = 10",
            "Point.method = lambda self: 20",
            "Point.x = property(lambda self: 30, lambda self, value: None)",
            "del Point.x",
            "Base.__getattr__ = lambda self, name: name",
            "Point.__getattribute__ = lambda self, name: dict if name != '__dict__' else {}",
            "del Point.__getattribute__",
            "Point.__setattr__ = lambda *_: None",
        ]
        for change in changes:
            warm(lambda: subject(Point()))
            show(subject, own(method=lambda: 4, shared=5))
            show(subject, own(**{f"a{i}": i for i in range(40)}))
            show(subject, Point.__new__(Point))
            exec(change)
            show(subject, Point())
    """,
    "attributes in a dict": """
        class Wide:
            def __init__(self):
                for i in range(40):
                    setattr(self, f"a{i}", i)
            def method(self): return self.a39
        def subject(wide):
            wide.a1 += 1
            return wide.method(), wide.a1
        wide = Wide()
        warm(subject, wide)
        vars(wide)["".join(["met", "hod"])] = lambda: "own"
        show(subject, wide)
        del wide.a1
        show(subject, wide)
    """,
    "many classes at one site": """
        import collections
        Pair = collections.namedtuple("Pair", "side other")
        shapes = [type(f"Shape{i}", (), {"side": i})() for i in range(9)]
        shapes += [Pair(1, 2), type("Slotted", (), {"__slots__": "side"})(), sys]
        def subject(shapes):
            return [getattr(each, "side", None) or each.side for each in shapes]
        warm(subject, shapes[1:10])
        for shape in *shapes, tuple.__new__(Pair):
            show(subject, [shape])
    """,
    "globals and builtins": """
        import builtins
        LIMIT = 3
        def change(): pass
        def subject(items):
            before = LIMIT, len(items)
            change()
            return before, LIMIT, len(items)
        warm(subject, [1])
        def change(): globals()["LIMIT"] += 1
        show(subject, [1])
        def change(): pass
        warm(subject, [1])
        def change(): builtins.len = lambda _: "builtin"
        original = len
        print(subject([1]), setattr(builtins, "len", original))
        def change(): globals().pop("LIMIT")
        show(subject, [1])
    """,
    "a finaliser that changes a global": """
        MODE = 1
        class Switch:
            def __del__(self):
                global MODE
                MODE = "changed"
        def subject(items):
            before = MODE
            items[0] = None
            return before, MODE
        warm(subject, [0])
        show(subject, [Switch()])
    """,
    "calls": """
        def target(a, b=2, /, c=3, *rest, d=4, **named):
            return a, b, c, rest, d, named
        def plain(a, b=2): return a, b
        def subject(*args, **named):
            return plain(1), target(1, c=5, e=6), target(*args, **named)
        warm(subject, 1)
        for call in (), (1, 2, 3, 4, 5):
            show(subject, *call)
        show(lambda: subject(1, 2, 3, c=4))
        show(lambda: subject(1, a=2, d=3))
        for change in "__defaults__ = (7, 8)", "__defaults__ = None", "__code__ = target.__code__":
            exec("plain." + change)
            show(subject, 1)
    """,
    "constructors": """
        class Made:
            def __new__(cls, x):
                return super().__new__(cls) if x != "other" else x
            def __init__(self, x):
                self.x = x
                return x if x == "returns" else None
        class Child(Made):
            def __init__(self, x):
                super().__init__(1 // x if x == 0 else x)
        def subject(x):
            return type(Made(x)), type(Child(x))
        warm(subject, 1)
        for x in "other", "returns", 0:
            show(subject, x)
    """,
    "isinstance": """
        import collections.abc as abc
        class A: pass
        class B: pass
        class Liar:
            __class__ = property(lambda self: A)
        def subject(x):
            return isinstance(x, A), isinstance(x, (int, A)), isinstance(x, abc.Sized)
        warm(subject, B())
        show(subject, Liar())
        abc.Sized.register(B)
        show(subject, B())
        class C(B): pass
        warm(subject, C())
        C.__bases__ = (A,)
        show(subject, C())
    """,
    "loops": """
        def subject(items, change):
            seen = []
            for item in items:
                seen.append(item)
                change(items)
                for inner in (1, 2):
                    if inner == item:
                        break
            return seen
        warm(subject, [1, 2, 3], id)
        show(subject, [1, 2, 3], list.pop)
        show(subject, [1], lambda items: len(items) < 4 and items.append(9))
        show(subject, {1: 2}, dict.clear)
        for other in range(2**62, 2**62 + 2), range(5, 0, -2), "ab", iter((3,)), None:
            show(subject, other, id)
    """,
    "handlers": """
        class Manager:
            def __enter__(self): return self
            def __exit__(self, kind, *_): return kind is KeyError or (kind is IndexError and 1 // 0)
        def subject(error):
            log = []
            try:
                with Manager():
                    if error:
                        raise error
            except (TypeError, ZeroDivisionError) as caught:
                log.append((sys.exc_info()[0], type(caught.__context__)))
            finally:
                log.append(sys.exc_info()[0])
            return log
        for error in None, KeyError, IndexError("x"), TypeError:
            warm(subject, error)
        for error in ValueError, 5:
            show(subject, error)
    """,
    "generators": """
        def inner(n):
            for i in range(n):
                try:
                    yield (yield i)
                except KeyError:
                    yield sys.exc_info()[0]
            return "done"
        def subject(n):
            yield (yield from inner(n))
            yield sys.exc_info()[0]
            if n == 3:
                raise StopIteration
        def drive(n):
            generator = subject(n)
            try:
                raise OSError
            except OSError:
                first = next(generator), generator.send("x"), generator.throw(KeyError)
                return first, generator.gi_yieldfrom.gi_frame.f_lineno, list(generator)
        warm(drive, 2)
        show(drive, 3)
    """,
    "coroutines": """
        import asyncio
        async def numbers(n):
            for i in range(n):
                await asyncio.sleep(0)
                yield i
        async def subject(n):
            async with asyncio.Lock():
                return [10 // (3 - i) async for i in numbers(n)]
        async def main():
            print({tuple(await subject(3)) for _ in range(600)})
            print(await asyncio.gather(subject(4), return_exceptions=True))
        asyncio.run(main())
    """,
    "when objects die": """
        def subject(first, second):
            local = Noisy(first.name and "local")
            second = None
            print(end=first.name and "rebound\\n")
            return Noisy(first.name and "temporary").name
        subject(Noisy("cold"), Noisy("cold too"))
        warm(lambda: subject(Noisy(""), Noisy("")))
        subject(Noisy("first"), Noisy("second"))
        show(lambda: subject(Noisy("first"), Noisy("second")))
    """,
    "frames": """
        def peek(write):
            caller = sys._getframe(1)
            if write:
                caller.f_locals["x"] = "written"
            return caller.f_lineno, sorted(caller.f_locals)
        def subject(write):
            x = 1
            return x, peek(write), x, sys._getframe()
        warm(lambda: subject(False)[:3])
        *seen, frame = subject(True)
        print(seen, frame.f_lineno, frame.f_locals["x"], frame.f_back.f_code.co_name)
    """,
    "unbound names": """
        def subject(how):
            x = cell = 1
            if how == "local":
                del x
            if how == "cell":
                del cell
            return (lambda: cell)(), missing if how == "global" else abs(0), x
        warm(subject, None)
        for how in "local", "cell", "global":
            show(subject, how)
    """,
    "builtins with quicker code": """
        import collections, heapq
        Pair = collections.namedtuple("Pair", "a b")
        class Loud(int):
            def __lt__(self, other):
                print("compared")
                return 1 / other > 0
        class Text(str): pass
        def ending(value):
            return value
            yield
        def subject(text, item, items, kind=Pair):
            heap = [5, 7]
            heapq.heappush(heap, item)
            parts = text.lower().split(","), "-".join(text.split()), int(text), float(text)
            return heapq.heappop(heap), parts, tuple.__new__(kind, (1, 2)), next(items)
        warm(lambda: subject("12", 3, (i for i in "a")))
        for text in " 1_2 ", "1.5", "\u0661", Text("7"), b"7":
            show(subject, text, 3, iter("a"))
        for item in Loud(1), None:
            show(subject, "1", item, iter("a"))
        for items in ending(None), ending((1, 2)), ending(StopIteration()), []:
            show(subject, "1", 3, items)
        for kind in tuple, int, 3, type(sys.version_info), type("Open", (Pair,), {}):
            show(subject, "1", 3, iter("a"), kind)
        int = lambda text: "replaced"
        show(subject, "1", 3, iter("a"))
    """,
    "special methods": """
        import collections
        class Table(dict):
            def __missing__(self, key): return 10
        class Own:
            def __getitem__(self, key): return 1
            def __setitem__(self, key, value): return Noisy(key)
            def __contains__(self, key): return [key] * len(key)
            def __call__(self, key, by=0): return sys.getrefcount(key) + by
        def subject(table, key, call):
            table[key] += 1
            return key in table, table[key], call([], 1), call([], by=1)
        tables = [collections.Counter(), collections.defaultdict(int), Table(), Own()]
        warm(lambda: [subject(each, "", tables[-1]) for each in tables])
        Table.__getitem__ = dict.get
        Own.__contains__ = None
        for table in *tables, collections.OrderedDict(key=1):
            show(subject, table, "key", tables[-1])
            show(subject, table, [], tables[-1])
    """,
    "a class whose instances were reused": """
        import gc, weakref
        def subject(kind):
            made = kind(1)
            return vars(kind(2)), made.x
        for name in "xy":
            class Point:
                def __init__(self, x): self.x = x
            warm(subject, Point)
            watched = weakref.ref(Point)
            del Point
            gc.collect()
            print(watched())
    """,
    "a chain of delegates": """
        def leaf():
            order = yield "first"
            while order != "return":
                if order == "raise":
                    raise KeyError(order)
                frames = [(f.name, f.lineno, f.colno) for f in traceback.extract_stack()]
                order = yield frames, repr(sys.exception())
            return "done"
        def subject(depth):
            try:
                raise ValueError(depth)
            except ValueError:
                try:
                    got = yield from (subject(depth - 1) if depth else leaf())
                except KeyError:
                    if depth != 2:
                        raise
                    got = "caught"
            if depth == 3:
                yield got
            return got, depth
        def drive(*orders):
            def outer():
                yield (yield from subject(4))
            chain = outer()
            return [chain.send(order) for order in (None, *orders)], chain.gi_suspended
        warm(drive, "return", None)
        show(drive, "look", "raise", None)
        show(drive, "look", "return", None, None)
    """,
    "asynchronous iterators": """
        import asyncio
        class Source:
            def __init__(self, made): self.made = made
            def __aiter__(self): return self.made()
        async def items():
            yield await asyncio.ensure_future(asyncio.sleep(0, "item"))
        async def subject(source):
            found = []
            async for item in source:
                found.append(item)
            return found
        async def main():
            for _ in range(1500):
                await subject(Source(items))
            for source in Source(items), Source(list), Source(None), []:
                try:
                    print(await subject(source))
                except TypeError as error:
                    print(error, traceback.extract_tb(error.__traceback__)[1].colno)
        asyncio.run(main())
    """,
    "recursion": """
        def subject(n):
            return n and subject(n - 1) + 1
        warm(subject, 3)
        try:
            subject(10**6)
        except RecursionError as error:
            print(len(traceback.extract_tb(error.__traceback__)) // 10)
        sys.setrecursionlimit(600_000)
        show(subject, 500_000)
    """,
    "a tracer that a callee starts": """
        def tracer(frame, event, _):
            print(event, frame.f_code.co_name, frame.f_lineno)
            return tracer
        def start(how):
            if how:
                sys._getframe(1).f_trace = tracer
                sys.settrace(tracer)
            if how == "raises":
                raise KeyError
        def subject(how):
            try:
                start(how)
            except KeyError:
                pass
            return how
        for how in "returns", "raises":
            warm(subject, None)
            subject(how)
            sys.settrace(None)
    """,
    "threads and signals": """
        import signal, threading
        class State:
            stop = False
        def subject():
            while not State.stop:
                pass
        thread = threading.Timer(0.05, setattr, (State, "stop", True))
        thread.start()
        subject()
        State.stop = False
        signal.signal(signal.SIGALRM, lambda *_: 1 // 0)
        signal.setitimer(signal.ITIMER_REAL, 0.05)
        try:
            subject()
        except ZeroDivisionError:
            print("interrupted")
    """,
    "code that dies": """
        import gc, weakref
        names = {}
        exec("class Local:\\n def subject(self): return Local", names)
        warm(lambda local: local.subject().__name__, names["Local"]())
        watched = [weakref.ref(each) for each in (names["Local"], names["Local"].subject.__code__)]
        del names
        gc.collect()
        print([each() for each in watched])
    """,
}


@pytest.mark.parametrize("eager", [False, True], ids=["default", "eager"])
@pytest.mark.parametrize("name", PROGRAMS)
def test_program(same, write, name, eager):
    write(PRELUDE + textwrap.dedent(PROGRAMS[name]))
    report = same("subject.py", env=os.environ | ({"PVJIT_RUN_EAGER": "1"} if eager else {}))
    (subject,) = [each["name"] for each in report["functions"] if each["name"].endswith("subject")]
    assert report.ran_natively(subject)


@pytest.mark.skipif(sys.version_info < (3, 12), reason="it has no sys.monitoring")
def test_a_monitoring_tool_sees_what_it_would(same, write):
    source = """
        monitoring, events = sys.monitoring, sys.monitoring.events
        def callee(): return len("")
        def subject(watches):
            if watches:
                monitoring.use_tool_id(3, "test")
                for event in events.PY_START, events.C_RETURN:
                    monitoring.register_callback(3, event, lambda code, *rest: print(code.co_name))
                monitoring.set_events(3, events.PY_START | events.CALL)
            callee()
            if watches:
                monitoring.set_events(3, 0)
        warm(subject, False)
        subject(True)
    """
    write(PRELUDE + textwrap.dedent(source))
    assert same("subject.py").ran_natively("subject")
