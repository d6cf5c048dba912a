"""The theme on when objects die. No callee drops an argument, which may live until it returns."""

from pvjit.evidence.fuzz.objects.theme import Theme

LIFETIMES = Theme(
    statements="""
r = <R> ; r = <R> ; r = None ; <R> ; <i> += Noisy(c).tag ; held[c % 2] = <R> ; box.item = <R> ;
held = [<R>, <R>] ; box = Box(<R>) ; held[0], r = r, held[0] ; log.append(<R> is <R>) ;
log.append(scoped(c)) ; log.append(tagged(Noisy(c))) ; !log.append(failing(c)) ; held[:] = r, <R> ;
!log.append(len((<R>, 6 // (c % 3), <R>))) ; log.append(ref() is None) ; r = Box(<R>).item ;
log.append(next(holding(c))) ; log.append(Noisy(c).tag + Noisy(-c).tag) ;
log.append(len({1: <R>, 1: <R>})) ; log.append(len([Noisy(k) for k in range(c % 3)])) ;
unused = <R>
<B>
`del unused ? unused = None`
log.append('deleted')
;
bundle = `(<R>, <R>) ? Box((<R>, r)) ? [<R>, Box(<R>)] ? keeping(<R>)`
if <L>:
    held[0] = bundle
r = None
log.append('bundled')
bundle = None
;
target = `Box(c) ? Noisy(c) ? Box(<R>)`
ref = weakref.ref(target`, lambda _: LOG.append('callback') ? `)
log.append(ref() is target)
if <C>:
    held[1] = target
target = None
log.append(ref() is None)
;
for each in `(<R>, <R>) ? [<R>, <R>] ? holding(c)`:
    log.append('turn')
    if <C>:
        break
each = None
;
if <L>:
    `Box.__del__ = lambda self: LOG.append('box') ? Noisy.__del__ = lambda self: LOG.append(0)`
log.append(Box(<R>).item is None)
;
Phoenix(c)
log.append(RISEN.pop().tag)
;
if <L>:
    gc.collect(0)
;
box.item = Meddling(xs)
<n> = xs[0]
box.item = None
log.append(xs[0] + len(xs))
;
try:
    raise Failure(<R>)
except Failure:
    log.append('handling')
log.append('handled')
""",
    expressions={"R": "Noisy(c) ; Noisy(<I>) ; Noisy(-c) ; r ; made(c) ; <R> if <C> else <R>"},
    library="""
class Noisy:
    `__slots__ = ('tag', '__weakref__') ? pass`
    def __init__(self, tag):
        self.tag = tag
    def __del__(self):
        LOG.append(('del', self.tag))

class Box:
    `__slots__ = ('item', '__weakref__') ? pass`
    def __init__(self, item):
        self.item = item

RISEN = []

class Phoenix(Noisy):
    def __del__(self):
        RISEN.append(self)

class Meddling:
    def __init__(self, victim):
        self.victim = victim
    def __del__(self):
        self.victim[:] = [len(LOG) * 0.5] * (3 + len(LOG) % 30)

def made(tag):
    spare = Noisy(tag + 1000)
    return Noisy(tag)

def scoped(tag):
    first, second = Noisy(tag), Noisy(tag + 1000)
    if tag % 3:
        first = second
    LOG.append('leaving')
    return second.tag

def tagged(item):
    LOG.append('called')
    return item.tag

def failing(tag):
    local = Noisy(tag)
    return 6 // (tag % 4)

def holding(tag):
    local = Noisy(tag)
    yield 1
    yield 2

def keeping(item):
    return lambda: item
""",
)
