"""Wherever a call puts a value, the oracle passes the right one and does not pass a wrong one."""

import sys
import textwrap
import types

import pvjit
import pytest

PRELUDE = """
import array, asyncio, collections, contextvars, csv, ctypes, dataclasses, datetime, decimal, enum
import fractions, functools, gc, hashlib, io, itertools, logging, mmap, operator, os, queue, random
import re, sqlite3, sys, threading, types, warnings, weakref, zlib
import numpy as np

class Box:
    def get(self):
        return self.x

class Slots:
    __slots__ = ("x",)

class Secretive:
    def __getstate__(self):
        return {}

def box(x, kind=Box):
    made = kind()
    made.x = x
    return made

def chain(length, last):
    for _ in range(length):
        last = [last]
    return last

def receiver():
    total = 0
    while True:
        total = yield total

def started(generator):
    next(generator)
    return generator

def cell():
    n = 0
    def store(x):
        nonlocal n
        n = x
    return store
"""

# The state that is there before the call, as `g`, and what the call does with `c`.
CHANGES = [
    ("None", "globals()['new'] = c"),
    ("Box()", "g.x = c"),
    ("Slots()", "g.x = c"),
    ("Secretive()", "g.x = c"),
    ("None", "Box.count = c"),
    ("None", "box.calls = c"),
    ("None", "box.__defaults__ = (c,)"),
    ("{'a': [box([])]}", "g['a'][0].x.append(c)"),
    ("{1: 1}", "g[c] = 1"),
    ("[0.5]", "g[0] = None; g[0] = c * 1.0"),
    ("[[]]", "for _ in range(9): g[0] = None; g[0] = [c]"),
    ("[np.ones(3)]", "for _ in range(9): g[0] = None; g[0] = np.full(3, c)"),
    ("[1] * 9", "del g[c:]"),
    ("set()", "g.add(c)"),
    ("set()", "g.update(box(c * k) for k in range(20))"),
    ("collections.deque()", "g.append(c)"),
    ("collections.deque(range(9))", "g.rotate(c)"),
    ("collections.Counter()", "g[c] += 1"),
    ("collections.defaultdict(list)", "g[0].append(c)"),
    ("collections.OrderedDict.fromkeys(range(10))", "g.move_to_end(c)"),
    ("types.SimpleNamespace()", "g.x = c"),
    ("cell()", "g(c)"),
    ("started(receiver())", "g.send(c)"),
    ("iter(range(99))", "list(itertools.islice(g, c))"),
    ("bytearray(2)", "g[1] = c"),
    ("memoryview(bytearray(2))", "g[1] = c"),
    ("array.array('d', [0])", "g[0] = c"),
    ("mmap.mmap(-1, 16)", "g[1] = c"),
    ("ctypes.c_int()", "g.value = c"),
    ("np.zeros((3, 3))[1:, 1]", "g[1] = c"),
    ("np.array([None, []], dtype=object)", "g[1].append(c)"),
    ("np.zeros(1, dtype=[('n', 'i4'), ('o', 'O')])", "g['o'][0] = [c]"),
    ("np.array(['a' * 40], dtype='T')", "g[0] = str(c) * 40"),
    ("np.ma.zeros(9)", "g[c] = np.ma.masked"),
    ("io.StringIO('abc')", "g.write(str(c)); g.seek(0)"),
    ("io.BytesIO(b'abc')", "g.write(bytes([c])); g.seek(0)"),
    ("open(os.__file__, 'rb')", "g.read(c)"),
    ("open(os.__file__, 'rb', buffering=0)", "os.read(g.fileno(), c)"),
    ("hashlib.sha256()", "g.update(bytes([c]))"),
    ("queue.Queue()", "g.put(c)"),
    ("threading.local()", "g.x = c"),
    ("contextvars.ContextVar('g')", "g.set(c)"),
    ("weakref.WeakKeyDictionary()", "g[Box] = c"),
    ("functools.lru_cache(abs)", "g(c)"),
    ("random.Random(1)", "g.seed(c)"),
    ("np.random.default_rng(1)", "g.random(c)"),
    ("None", "random.seed(c)"),
    ("None", "np.random.seed(c)"),
    ("None", "sys.modules['js' 'on'].setting = c"),
    ("None", "logging.getLogger('somewhere').setLevel(c)"),
    ("None", "decimal.getcontext().prec = c"),
    ("None", "os.environ['SETTING'] = str(c)"),
    ("None", "os.putenv('SETTING', str(c))"),
    ("None", "sys.setrecursionlimit(1000 * c)"),
    ("None", "csv.field_size_limit(c)"),
    ("None", "np.seterr(all='ignore' if c > 5 else 'raise')"),
    ("None", "os.write(1, bytes([c]))"),
    ("None", "print(c, file=sys.__stderr__)"),
    ("None", "warnings.simplefilter('always'); warnings.warn(str(c))"),
    ("None", "sys._getframe(1).f_locals['callers'].append(c)"),
]

RESULTS = [
    "lambda: c",
    "lambda x=c: x",
    "eval(f'lambda: {c}')",
    "(c for _ in range(2))",
    "started(x * c for x in range(5))",
    "asyncio.run(asyncio.sleep(0, c))",
    "{1: c}.values()",
    "{c: 1}.keys()",
    "types.MappingProxyType({1: c})",
    "memoryview(bytes([c]))",
    "memoryview(BYTES)[c : c - -1]",
    "ZEROS[c : c - -1]",
    "ZEROS if c > 5 else ZEROS.copy()",
    "(z := np.zeros(20))[:1], z[c : c - -1]",
    "box(c).get",
    "[c].append",
    "box(c, Slots)",
    "box(c, Secretive)",
    "type('Made', (), {'x': c})",
    "type('Made', (), {'x': c})()",
    "type('Number', (int,), {'__repr__': Box.get})(c)",
    "property(lambda self: c)",
    "functools.partial(max, c)",
    "np.frompyfunc(lambda x: c, 1, 1)",
    "np.maximum(ZEROS, c, out=np.add(ZEROS, ZEROS))",
    "operator.itemgetter(c)",
    "map(abs, [c])",
    "iter({c})",
    "slice(c)",
    "re.match('.*', str(c))",
    "decimal.Decimal(c), fractions.Fraction(c), datetime.timedelta(c)",
    "ValueError(c)",
    "np.dtype(f'S{c}')",
    "np.timedelta64(1, f'{c}s')",
    "chain(5000, c)",
    "{box(c), box(0), box(1)}",
]

# A difference in these may be out of sight, and then there is no verdict.
HIDDEN = [
    ("sqlite3.connect(':memory:')", "g.execute(f'pragma user_version = {c}')"),
    ("zlib.compressobj()", "g.compress(bytes([c]))"),
    ("hashlib.shake_128()", "g.update(bytes([c]))"),
    ("ctypes.CDLL(None)", "g.srand(c)"),
    ("None", "z = zlib.compressobj(); z.compress(bytes([c])); return z"),
    ("None", "return itertools.count(c)"),
    ("None", "return (x for x in range(c))"),
]


@pytest.fixture
def subject(monkeypatch):
    def make(state, body):
        module = types.ModuleType("subject")
        monkeypatch.setitem(sys.modules, "subject", module)
        source = f"{PRELUDE}\nBYTES, ZEROS = bytes(20), np.zeros(20)\ng = {state}\n"
        source += "def f(a, b):\n    c = a + b\n" + textwrap.indent(body, "    ")
        exec(compile(source, "subject.py", "exec"), vars(module))
        return module.f

    return make


def verdicts(function):
    """The records without a fault, and with one that turns 8 into 2."""
    callers = []
    right = pvjit.jit(function).verify(5, 3)
    wrong = pvjit.jit(function, inject_fault="add-to-sub").verify(5, 3)
    assert callers == []
    return right, wrong


@pytest.mark.parametrize(("state", "body"), CHANGES + [("None", f"return {r}") for r in RESULTS])
def test_it_is_compared(subject, state, body):
    right, wrong = verdicts(subject(state, body))
    assert right["claim_tier"] == "public", right
    assert wrong["cpython_oracle_status"] == "mismatch", wrong


@pytest.mark.parametrize(("state", "body"), HIDDEN)
def test_what_cannot_be_seen_is_not_passed(subject, state, body):
    right, wrong = verdicts(subject(state, body))
    assert right["cpython_oracle_status"] != "mismatch", right
    assert wrong["correctness"]["correct"] is not True, wrong
    assert wrong["cpython_oracle_status"] == "mismatch" or "cannot see" in wrong["reason"]


def test_an_opaque_object_that_the_call_cannot_name_costs_no_verdict(subject):
    right, _ = verdicts(subject("sqlite3.connect(':memory:')", "return c"))
    assert right["claim_tier"] == "public"


@pytest.mark.parametrize(
    ("state", "body", "where"),
    [
        ("{'a': []}", "g['a'].append(c)", "globals()['g']['a'][0]: CPython gave 8"),
        ("box([0])", "if c > 5: g.x[0] = 1", "globals()['g'].x[0]: CPython gave 1, compiled code"),
        ("cell()", "g(c)", "globals()['g'].__closure__[0].cell_contents: CPython gave 8"),
        ("[[], []]", "return g[c > 5]", "result: CPython gave globals()['g'][1], compiled code"),
    ],
)
def test_a_mismatch_names_the_place(subject, state, body, where):
    _, wrong = verdicts(subject(state, body))
    assert wrong["correctness"]["first_difference"].startswith(where)


@pytest.mark.parametrize("state", ["Box()", "np.zeros(3)"])
def test_objects_die_in_the_runs_as_they_would_in_the_call(subject, state):
    body = "global g; alive = weakref.ref(g); g = None\nif alive() is None: return c"
    _, wrong = verdicts(subject(state, body))
    assert wrong["cpython_oracle_status"] == "mismatch"


@pytest.mark.parametrize(
    "body",
    [
        "return [x.x for x in {box(k) for k in range(9)}]",
        "return repr(Box())",
        "junk = np.empty(40); junk[0] = c; return junk",
    ],
)
def test_addresses_and_unwritten_memory_are_no_mismatch(subject, body):
    assert verdicts(subject("None", body))[0]["cpython_oracle_status"] != "mismatch"
