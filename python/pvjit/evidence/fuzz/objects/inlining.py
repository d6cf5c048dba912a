"""Generators that can be inlined, and functions and cells that do not escape."""

from pvjit.evidence.fuzz.objects.theme import Theme

INLINING = Theme(
    statements="""
<n> = <N> ; log.append(<N>) ; log.append(<C>) ; log.append(`list ? tuple ? sorted`(<Q>)) ;
log.append(list(set(e % 3 * 8 for e in (<Q>)))) ;
log.append(sorted((<Q>), key=lambda v: -v + <I>)) ; log.append('-'.join(str(e) for e in (<Q>))) ;
log.append([e + <N> for e in (<Q>)]) ; log.append({e: <I> for e in (<Q>) if e > 1}) ;
!log.append(`min ? max ? next`(e for e in (<Q>) if <C>)) ;
!log.append(sum(<N> / (e - 2) for e in (<Q>))) ;
!log.append(list(next(iter(xs[e:3])) for e in range(c % 5))) ;
for e in (<Q>):
    <n> += e
    <B>
;
for e in (<Q>):
    if <C>:
        `break ? continue`
    log.append(e)
else:
    <B>
;
for e in (<Q>):
    for k in (<Q>):
        if e > k + <I>:
            break
        log.append(e - k)
;
try:
    for e in (<Q>):
        log.append(1 // (e - c % 4))
except ZeroDivisionError:
    <B>
;
def step(by):
    nonlocal j
    j = (j + by) % 100
    return j + i
log.append(sum(step(k) for k in range(c % 4)) + step(1))
;
log.append(first_over(<I>, c % 5))
;
log.append(sum(o.x for o in (A(e, <N>) for e in (<Q>)) if o.y != 2))
""",
    expressions={
        "Q": """upto(c % 5) ; upto(3) ; halves(c % 4, <N>) ; both(<N>, <N>) ; logged(c % 4) ;
            e for e in xs[:4] ; e * <N> for e in range(c % 4) ; e + <N> for e in (<Q>) ;
            e for e in (<Q>) if <C> ; a - b for a, b in zip(xs, range(3)) ; e for e in <T> ;
            a * 0.1 + b for a in range(c % 3) for b in (<Q>) ;
            e for e in (1e16, 1.0, <X>, -1e16)""",
        "N": """sum(<Q>) ; sum(<Q>) ; `min ? max`((<Q>), default=<N>) ;
            next((e for e in (<Q>)), <N>) ; (lambda v: v + <N>)(<N>) ;
            apply(lambda v: v * 2 - <I>, <N>)""",
        "C": "`any ? all`(`e ? e > <I> ? e % 2 ? [e] * (c % 2)` for e in (<Q>))",
    },
    library="""
class Announced:
    def __init__(self, name):
        self.name = name
    def __del__(self):
        LOG.append(('gone', self.name))

def upto(stop):
    k = 0
    while k < stop:
        yield k
        k += 1

def halves(stop, v):
    for k in range(stop):
        if k != `1 ? 7`:
            yield v
        v = v / 2

def both(a, b):
    yield a
    if a != b:
        yield b
    return 'ignored'

def logged(stop):
    first = Announced('local')
    for o in [Announced(k) for k in range(stop)]:
        LOG.append(o.name)
        yield o.name
    LOG.append('end')

def first_over(limit, stop):
    for e in `upto ? logged`(stop):
        if e > limit % 3:
            return e
    return None

def apply(function, v):
    return function(v)
""",
)
