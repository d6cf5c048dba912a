"""Themes on control flow: handlers, generators, and functions with their frames."""

from pvjit.evidence.fuzz.objects.theme import Theme

HANDLERS = Theme(
    statements="""
!<n> = risky(<I>) ; !<n> = guarded(<I>) ; !assert <C>, <N> ; log.append(overriding(<I>)) ;
log.append(handled()) ; !log.append(translated(<I>)) ; !<n> = <N> + managed(<I>) ;
try:
    <B>
    <F>
except `Failure ? (KeyError, ArithmeticError) ? Exception ? LookupError` as error:
    log.append(`trace(error) ? error.args ? handled()`)
    <B>
except Exception:
    log.append(handled())
else:
    <B>
;
!try:
    <F>
    <B>
finally:
    log.append(handled())
    <B>
;
!try:
    <F>
except Exception as error:
    if <C>:
        raise `Failure(c) from error ? Failure(c) from None ? KeyError(c) ? error ? `
;
try:
    try:
        <F>
    except `Failure ? Exception`:
        try:
            <F>
        except Exception:
            log.append(handled())
        log.append(handled())
        raise
except Exception as error:
    log.append(trace(error))
;
for k in range(3):
    try:
        <F>
        if <C>:
            `break ? continue`
    `finally ? except Exception`:
        <i> += k
        `break ? continue`
;
!with <M> as e:
    <B>
    <F>
;
!with <M>, <M> as m:
    <F>
;
!for k in range(2):
    with <M>:
        if <C>:
            `break ? continue`
        <F>
;
o = <K>(<N>, <N>)
try:
    o.x += 1
    <F>
    o = <P>
except Exception:
    o.y = c
log.append((o.x, o.y))
;
!try:
    if <L>:
        raise ExceptionGroup('both', [Failure(c), KeyError(1)])
except* Failure as group:
    log.append(len(group.exceptions))
""",
    expressions={
        "F": """risky(<I>) ; risky(c) ; guarded(<I>) ; translated(c) ; 6 // (c % 4) ; xs[c % 7] ;
            d[c % 3] ; int('12x'[:c % 4]) ; fail(<C>, <E>) ; fail(<L>, <E>) ; <P>[c % 3]""",
        "E": "Failure(c) ; Failure ; KeyError(<I>) ; Detailed(c, 2) ; StopIteration ; 5",
        "M": """Manager(<C>) ; Manager(False) ; Manager(c % 5) ; managing(c) ;
            contextlib.nullcontext(1)""",
        "N": "overriding(<I>)",
    },
    library="""
class Failure(Exception):
    pass

class Detailed(Failure):
    def __init__(self, a, b):
        super().__init__(a + b)

def fail(now, error):
    if now:
        try:
            raise error
        finally:
            del error

def risky(v):
    if v % `3 ? 5 ? 41` == 2:
        raise `Failure(v) ? Failure ? Detailed(v, 1) ? KeyError(v)`
    return v % 100

def guarded(v):
    try:
        return risky(v)
    `finally ? except Failure`:
        LOG.append(handled())
    return -1

def overriding(v):
    try:
        return risky(v)
    finally:
        if v % `2 ? 1` == 0:
            return 0.5
        return 2

def translated(v):
    try:
        return risky(v)
    except Exception as error:
        raise ValueError(v) `from error ? from None ? `

def managed(v):
    with Manager(v % 2) as e:
        return risky(v) + e
    return 0

def handled():
    return repr(sys.exc_info()[1])

def trace(error):
    places, entry = [], error.__traceback__
    while entry:
        places.append((entry.tb_frame.f_code.co_name, entry.tb_lineno))
        entry = entry.tb_next
    return repr((error, error.__cause__, error.__context__, error.__suppress_context__)), places

class Manager:
    def __init__(self, swallows):
        self.swallows = swallows
    def __enter__(self):
        LOG.append('enter')
        return `1 ? 1 ? 6 // (self.swallows - 3)`
    def __exit__(self, kind, error, entry):
        LOG.append((repr(error), entry and entry.tb_lineno, handled()))
        if self.swallows == 4:
            raise Failure('exit')
        return self.swallows

@contextlib.contextmanager
def managing(v):
    try:
        yield v
    except Failure:
        LOG.append('swallowed')
    finally:
        LOG.append('left')
""",
)

GENERATORS = Theme(
    statements="""
log.append(`list ? tuple ? sorted ? sum ? any ? all`(<G>)) ; !<n>, m = <G> ; !<n>, *rest = <G> ;
log.append([*<G>, 1]) ; log.append(next(g, None)) ; !log.append(g.send(<N>)) ; !<n> = next(g) + 1 ;
!log.append(g.throw(`Failure(c) ? KeyError ? Failure`) if <C> else next(g)) ;
!log.append(drive(task(<I>), <N>)) ; !log.append(drive(gathering(c % 4), 1)) ;
!log.append(list(leaky(c % 5))) ; log.append(list(zip(<G>, <G>))) ; !<n> = max(<G>) ;
for e in <G>:
    <n> += e % 7
    <B>
;
for e in <G>:
    if <C>:
        break
else:
    log.append('all')
log.append('after')
;
!if `<L> ? c % 9 == 0`:
    `g.close() ? g = echo(<N>) ? g = relay(<N>) ? g = stubborn()`
log.append(next(g, 'over'))
;
!other = `echo(<N>) ? relay(<N>) ? stubborn()`
log.append(other.send(1 if <L> else None))
log.append(other.`send(<N>) ? throw(Failure(c)) ? close() ? send(-1)`)
del other
log.append('dropped')
;
other = iter(<G>)
log.append(next(other, None))
<B>
log.append((list(other), list(other)))
;
other = (e + i for e in <G>)
i += 1
log.append(list(other))
;
other = handling(c)
try:
    risky(c)
    log.append(next(other))
except Exception:
    log.append((next(other), handled()))
log.append((handled(), list(other)))
;
!other = task(c)
other.send(None)
log.append(other.`close() ? throw(Failure(c)) ? send(<N>)`)
del other
""",
    expressions={
        "G": """count(c % 4) ; count(3) ; count(2, <N>) ; tidy(c % 3) ; tree(c % 3) ;
            Countdown(c % 4) ; chained(<G>, <G>) ; chained(<T>, <G>) ; e + <I> for e in <G> ;
            e for e in xs if e > <I> ; a * b for a in range(3) for b in range(a) ;
            <G> if <C> else <G> ; o.x for o in points(c % 3) ; map(abs, <G>)""",
        "N": "sum(<G>) ; next(iter(<G>), 0) ; `min ? max`(<G>, default=1)",
        "C": "`any ? all`(e > <I> for e in <G>) ; <I> in <G>",
    },
    library="""
def count(stop, v=`0 ? 0.5 ? 2**63 - 2`):
    for _ in range(stop):
        yield v
        v += 1
    return stop

def tidy(stop):
    try:
        `yield from count(stop) ? yield stop ? yield from [stop, 1.5]`
        yield 7
    finally:
        LOG.append(('tidy', handled()))

def tree(depth):
    if depth:
        yield from tree(depth - 1)
        yield depth
        for e in tree(depth - 1):
            yield -e

def chained(first, second):
    LOG.append((yield from first))
    yield from second

def points(stop):
    o = A(0, 1)
    for k in range(stop):
        yield o
        `o = A(k, o.x) ? o.x += 1.5`

def leaky(v):
    yield v
    yield next(count(v))

def echo(total):
    while True:
        try:
            got = yield total
        except Failure:
            got = `100 ? yield -5`
        if got == -1:
            return total
        total += 1 if got is None else got % 9

def relay(v):
    try:
        LOG.append((yield from echo(v)))
        yield 0.5
    finally:
        LOG.append('relay')

def stubborn():
    try:
        for k in range(50):
            yield k
    except GeneratorExit:
        LOG.append('exit')
        `return ? raise`

def handling(v):
    yield handled()
    try:
        raise KeyError(v)
    except KeyError:
        yield handled()
        yield handled()
    yield handled()

class Countdown:
    def __init__(self, left):
        self.left = left
    def __iter__(self):
        return self
    def __next__(self):
        if not self.left:
            raise StopIteration
        self.left -= 1
        return self.left

class Pause:
    def __init__(self, v):
        self.v = v
    def __await__(self):
        return (yield self.v)
    async def __aenter__(self):
        return await self
    async def __aexit__(self, kind, error, entry):
        LOG.append(repr(error))
        return `True ? False`

async def leaf(v):
    return await Pause(v) + `1 ? risky(v)`

async def task(v):
    try:
        return await leaf(v) + await leaf(v + 1)
    finally:
        LOG.append('task')

async def ticks(stop):
    for k in range(stop):
        yield await leaf(k)

async def gathering(stop):
    async with Pause(stop) as total:
        async for e in ticks(stop):
            total += e
    return total

def drive(coroutine, reply):
    try:
        LOG.append(coroutine.send(None))
        while True:
            LOG.append(coroutine.send(reply))
    except StopIteration as stop:
        return stop.value
""",
)

FUNCTIONS = Theme(
    statements="""
f = <U> ; <n> = f(<N>) ; <n> = <U>(<N>) ; log.append(<W>) ; log.append(<W>) ; log.append(<N>) ;
log.append(spread(*<T>, **{'b': <N>})) ; !log.append(spread(`z=1 ? 1, a=2 ? *c ? **{1: 2}`)) ;
log.append([h() for h in [lambda `k=k ? `: k + <I> for k in range(3)]]) ;
log.append([(m := k + <I>) for k in range(c % 3)]) ; log.append(shape(<Z>)) ;
def bump(by=<I>):
    nonlocal i
    i += by % 9
    return i
log.append(i + bump() + i)
if <L>:
    f = bump
;
up, read = counter(<N>)
for k in range(c % 3):
    up()
log.append(read())
;
late = c
h = lambda: late
if <L>:
    del late
else:
    late += 1
try:
    log.append(h())
except NameError as error:
    log.append(str(error))
;
match <Z>:
    case `0 | 1 ? None ? 'a' ? True`:
        <B>
    case `[a, b] ? (a, *b) ? [a, b, *_]` if <C>:
        log.append((a, b))
    case `A(a, b) ? A(y=a, x=b) ? Pair(a, b) ? {'a': a, **b}`:
        log.append((b, a))
    case `int(a) ? float() as a ? str(a)`:
        log.append(a)
    case _:
        <B>
;
`import math as module ? import os.path as module ? from os import path as module`
log.append(module.__name__)
;
!from math import `floor ? floor ? absent` as rounded
<i> = rounded(<X>)
;
if c % 16 == 0:
    class Local(`A ? KINDS[-1]`):
        bias = <I>
        def value(self):
            return super().value() + j
    <p> = Local(c, 1)
log.append(<p>.value())
""",
    expressions={
        "U": """twice ; adder(<I>) ; lambda v: v + <i> ; lambda v, by=<I>: v - by ; abs ; <P> ;
            <U> if <C> else <U> ; composed(twice, adder(c)) ; decorated ; <P>.shift""",
        "N": "<U>(<N>) ; f(<N>) ; apply(<U>, <N>) ; depth(c % 5)",
        "W": """where(`0 ? 1`) ; nested(c % 3) ; Spy().made ; Spy().`place ? look()` ; Spy() + 1 ;
            next(spying()) ; [where(`1 ? 2`) for _ in range(2)] ; (lambda: where(2))() ;
            sys._getframe().f_lineno ; apply(where, 2)""",
        "Z": """<N> ; <T> ; <P> ; xs ; None ; 'a' ; {'a': c, 'b': 1} ; Pair(c, <N>) ; c % 3 ;
            <Z> if <C> else <Z> ; (c, 'a', [1, 2])[c % 3]""",
    },
    library="""
def twice(v):
    return v % 1000 * 2

def adder(by):
    return lambda v: v + by

def composed(first, second):
    def both(v):
        return second(first(v))
    return both

def logged(function):
    def wrapper(*args, **named):
        LOG.append(args)
        return function(*args, **named)
    return wrapper

@logged
def decorated(v):
    return v - 1

def apply(function, v):
    return function(v)

def counter(v):
    def up():
        nonlocal v
        v += 1
    return up, lambda: v

def spread(a, *rest, b=2, **named):
    return a, rest, b, named

def depth(k):
    return depth(k - 1) + 1 if k else 0.5

def shape(v):
    match v:
        case A(x=a) | Pair(a, _) | {'a': a} | [a, *_]:
            return a
        case int() | float() if v > 2:
            return 'large'
    return None

def where(up):
    frame = sys._getframe(up)
    return frame.f_code.co_name, frame.f_lineno

def nested(k):
    if k:
        return nested(k - 1)
    return where(1), where(2)

def spying():
    yield where(1), where(2)

class Spy:
    def __init__(self):
        self.made = where(`1 ? 2`)
    def look(self):
        return where(1), where(2)
    place = property(look)
    def __add__(self, other):
        return where(2)
""",
)
