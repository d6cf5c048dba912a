"""Themes on instances: using them, and changing them and their classes in mid-call."""

from pvjit.evidence.fuzz.objects.theme import Theme

INSTANCES = Theme(
    statements="""
<p> = <P> ; <p> = <P> ; <p> = <K>(<N>, <N>) ; p, q = q, p ; p, q = q, <P> ; p = q = <P> ;
<p>.x = <N> ; <p>.`x ? y` += <N> ; <P>.y += `1 ? 0.5` ; <p>.size `= ? -=` <I> ; <p>[c % 2] = <N> ;
<p> += <P> ; <n> = <p>.shift(<I>) ; <n>, m = <P> ; p.x, q.x = q.x, p.x ; log.append(p is q) ;
<p>.link = <P> ; ps[c % 6] = <P> ; ps[c % 6].x += <N> ; ps.sort(key=lambda o: o.x) ;
log.append(<P>.x) ; log.append(<N>) ; t = <T> ; <n>, m = <T> ; log.append(tuple(<T>)) ;
<p> = <p>.link or <P> ; p.x = q.y = <X> ; !<n> = <p>.link.x ; !<p> = <K>(`1, 2, 3, 4 ? z=1 ? `) ;
!<n> = (None if <L> else <P>).x ; !<p> = <P> `- ? * ? +` (None if <L> else 2) ;
<n> = p.x
p.x += `1 ? 0.5 ? 1000`
log.append((n, p.x, q.x))
;
o = <K>(<N>, <N>)
alias = o if <C> else <p>
alias.x += 1
log.append((o.x, o is alias))
;
o = <K>(<N>, <N>)
o.link = <K>(<N>, 2)
pair = (o, o.link)
if <L>:
    <p> = pair[c % 2]
    o.link.y = <O>
<n> = pair[0].link.y + o.value()
log.append(pair[1] is p)
;
o = <P>
for k in range(c % 4):
    o = `o + <P> ? o.pick(<P>) ? A(o.y, k) ? o.copy()`
log.append((o.x, o is p))
;
for o in ps:
    `<n> += o.value() % 9 ? o.shift(1) ? o.y += 0.5 ? <p> = o.pick(p) ? o.x = <N>`
;
o = None
for k in range(3):
    o = Link(k + <I>, o)
while o is not None:
    <i> += o.item % 7
    o = o.rest
;
method = <P>.`value ? copy().value`
<B>
<n> = method()
;
!o = Frozen(<I>, <X>)
log.append((o == Frozen(c, 0.5), o < Frozen(3, 1.0), o.a))
if <L>:
    o.a = 1
""",
    expressions={
        "N": """<P>.x ; <P>.y ; <P>.value() ; <P>.size ; <P>[c % 2] ; <P>(<N>) ; <P>.bias ;
            <P>.shift(`1 ? by=<I> ? 2, back=c ? `) ; <P>.half(<I>) ; A.value(<P>) ; <T>[c % 2] ;
            Pair(<N>, <N>).`a ? b` ; Typed(<N>).total() ; getattr(<P>, `'x' ? 'extra'`, 3)""",
        "I": "len(<P>)",
        "P": """<P> + <P> ; <I> + <P> ; <P> * <I> ; <I> * <P> ; -<P> ; <P>.pick(<P>) ; <P>.copy() ;
            <K>.of(<N>) ; <K>(y=<N>, x=<N>) ; <K>(<N>) ; ps[c % 6] ; same(<P>) ; <P> or <P> ;
            `min ? max`(<P>, <P>) ; (<P>, <P>)[c % 2] ; <K>(*<T>)""",
        "C": """<P> is <P> ; p is not q ; <P> `< ? > ? == ? !=` <P> ; bool(<P>) ; <N> in <P> ;
            isinstance(<P>, <K>) ; isinstance(<N>, (int, A)) ; type(<P>) is <K> ; <P> in ps ;
            <p>.link is None ; hasattr(<P>, 'extra')""",
        "T": "Pair(<N>, <N>) ; Typed(b=<N>, a=<I>) ; Pair(*<T>)._replace(a=c) ; tuple(<P>)",
    },
    library="""
Pair = namedtuple('Pair', 'a b')

class Typed(NamedTuple):
    a: float
    b: float = 2
    def total(self):
        return self.a + self.b

@dataclasses.dataclass(frozen=True, order=True, slots=`True ? False`)
class Frozen:
    a: int
    b: float

class Link:
    `__slots__ = ('item', 'rest') ? pass`
    def __init__(self, item, rest):
        self.item = item
        self.rest = rest

def same(v):
    return v
""",
)

PATCHING = Theme(
    statements="""
log.append(<P>.value())
if <L>:
    `<K>.value = other_value ? patch(<K>, 'value', other_value) ? <K>.value = staticmethod(int)`
<n> = <p>.value()
;
if <L>:
    `A.value.__code__ = other_value.__code__ ? A.shift.__defaults__ = (5,)`
log.append((<p>.value(), <p>.shift()))
;
!if <L>:
    `<p>.value = lambda: 42 ? <p>.__dict__['value'] = int ? del <p>.value ? del KINDS[-1].value`
log.append(<p>.value())
;
!if <L>:
    `<p>.__dict__['x'] = <N> ? vars(<p>).update(y=<O>) ? <p>.__dict__ = dict(y=1, link=None, x=2)`
<p>.x += 1
log.append((p.x, p.y))
;
!o = <K>(<N>, <N>)
if <L>:
    `o.__class__ = KINDS[-1] ? del o.x ? o.extra = 1 ? log.append(list(vars(o))) ? o.bias = 9`
log.append((o.value(), o.bias, type(o).__name__))
;
!if <L>:
    <p>.__class__ = <K>
log.append((<p>.value(), isinstance(p, KINDS[-1])))
;
if <L>:
    del p.y
    log.append(hasattr(q, 'y'))
    p.y = <N>
<n> = p.y
;
!if <L>:
    for k in range(40):
        setattr(p, f'a{k}', k)
p.x += 1
;
<n> = <P>.bias
`if <L> ? if <C>`:
    `<K>.bias = <N> ? A.bias += 1 ? patch(A, 'bias', <O>)`
log.append(<P>.bias)
;
if <L>:
    <K>.`y ? size` = property(lambda self: 8, lambda self, v: LOG.append(v))
<p>.y = <N>
log.append((<P>.y, <P>.size))
;
if <L>:
    <K>.`__add__ ? __radd__ ? __lt__ ? __getitem__ ? __eq__` = lambda self, other: KEPT
log.append(repr(`<P> + <P> ? <P> < <P> ? <P> == <P>`))
;
if <L>:
    `<K>.__init__ = other_init ? <K>.__getattribute__ = other_lookup`
log.append(<K>(<N>, 1).x)
;
!if <L>:
    KINDS[-1].__bases__ = (A,)
log.append(KINDS[-1](c, 1).value())
;
if <L>:
    `rescale(<O>) ? globals()['SCALE'] = <N> ? rescale(SCALE + 1)`
log.append(scaled(<I> % 9))
;
if <L>:
    globals()[`'scaled' ? 'len' ? 'abs'`] = lambda v: 3
log.append((scaled(c), len(xs), abs(<I>)))
;
log.append(<p>.value() + patching(<L>) + <p>.value() + SCALE)
""",
    expressions={"N": "<P>.x ; <P>.value() ; <P>.bias ; SCALE"},
    library="""
def other_value(self):
    return self.y - 100

def other_init(self, x, y=0):
    self.y, self.link, self.x = x, None, y

def other_lookup(self, name):
    return 6 if name == 'x' else object.__getattribute__(self, name)

def patch(owner, name, v):
    setattr(owner, name, v)

def rescale(v):
    global SCALE
    SCALE = v

def scaled(v):
    return v * SCALE

def patching(now):
    global SCALE
    if now:
        A.value = other_value
        SCALE += 1
    return 1
""",
)
