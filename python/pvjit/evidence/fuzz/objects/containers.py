"""Themes on the builtin containers, strings and big integers."""

from pvjit.evidence.fuzz.objects.theme import Theme

SEQUENCES = Theme(
    statements="""
<l>[c % 3] = <N> ; <l>[c % 3] += <N> ; <l>[-1] `+= ? -=` `1 ? 0.5 ? 1000` ; xs[0] = ys[1] = <N> ;
xs[0], xs[c % 3] = xs[c % 3], xs[0] ; <l>.reverse() ; <l>.sort(`reverse=True ? key=abs ? `) ;
ys = <V> ; xs, ys = ys, xs ; <l>[1:3] = <T> ; <l>[:] = <V> ; <n>, *rest, m = <V> ; t = <T> ;
log.append(<V>[:]) ; log.append(<N>) ; <n>, m = <T> ; !<n> = <l>[c % 11 - 5] ; !<n>, m, _ = <V> ;
!<l>[7 if <L> else 1] = <N> ; !(t if <L> else xs)[0] = <N> ; !<n> = xs[None if <L> else 0] ;
<n> = <l>[0]
xs[0] += `1.5 ? 1000`
log.append((n, xs[0]))
;
xs.`append( ? insert(1, `<N>)
if len(xs) > `4 ? 9`:
    `<n> = xs.pop() ? <n> = xs.pop(0) ? del xs[1] ? del xs[3:]`
;
for e in `<V> ? <T> ? reversed(<V>)`:
    <n> += e % 5
;
for k, e in enumerate(xs):
    xs[k] = `e + 1 ? e * 0.5 ? xs[k - 1]`
;
work = <V>[:]
for e in `work ? reversed(work)`:
    log.append(e)
    if <C> and len(work) < 9:
        `work.append(c), work.append(1) ? work.pop() ? work.clear() ? work.extend(range(20))`
;
if <L>:
    `xs[c % 3] = <O> ? xs = Shifted(xs) ? ys = [<O>] * 3`
<n> = xs[c % 3] + ys[0]
;
grid = `[[0.5] * 2] * 2 ? [[c, 1000] for _ in range(2)]`
grid[c % 2][1] += <N>
log.append(grid)
;
heapq.heappush(heap, <N>)
if len(heap) > `2 ? 9`:
    log.append(heapq.`heappop(heap) ? heappop(heap) ? heapreplace(heap, c)`)
;
!heapq.heappush(pairs, (<I> % 5, `c ? <X> ? Key(c % 4) ? None if <L> else c`))
if c % 3:
    log.append(repr(heapq.heappop(pairs)))
;
queue.`append ? appendleft`(<N>)
<n> = queue.`pop ? popleft`() + queue[`0 ? -1`]
;
!for e in queue:
    if <L>:
        queue.rotate(1)
    log.append(e)
""",
    expressions={
        "N": """<V>[c % 3] ; <l>[-1] ; <T>[c % 2] ; `sum ? min ? max`(<V>) ; sum(<T>, <N>) ;
            max(<V>, key=lambda e: -e) ; math.dist(<T>, (1, 0.5))""",
        "I": "len(<V>) ; <V>.count(<I>) ; bisect.bisect(sorted(<V>), <I>)",
        "C": "<I> in <V> ; <V> `== ? <` <V> ; <T> `== ? <=` <T> ; `any ? all`(<V>)",
        "T": "tuple(<V>[:2]) ; (<T> + <T>)[1:3] ; <T>[::-1] ; (*<T>,) ; divmod(<I>, 7)",
        "V": """[<N>, <N>, <N>] ; <V>[::-1] ; <V>.copy() ; sorted(<V>) ; (<V> + <V>)[1:5] ;
            [<N>] * 3 ; [e + <I> for e in <V>] ; [*<T>, <N>] ; list(<T> * 2) ;
            [a - b for a, b in zip(<V>, <V>)] ; ([e for e in <V> if e > 2] + xs)[:4]""",
    },
    library="""
class Shifted(list):
    def __getitem__(self, k):
        return super().__getitem__(k) if isinstance(k, slice) else 9
""",
)

MAPPINGS = Theme(
    statements="""
d[<H>] = <N> ; d[<H>] = <N> ; d.pop(<H>, None) ; log.append(d.get(<H>)) ; !<n> = d[<H>] ;
!del d[<H>] ; !d[<H>] += <N> ; !<n> = d.pop(<H>) ; seen.add(<I> % 50) ; seen.discard(<I> % 50) ;
!seen.remove(c % 9) ; seen `^= ? |= ? -=` {c % 11, 3} ; log.append({**d, <H>: 1}.get(1)) ;
log.append({k % 3: <N> for k in range(c % 5)}) ; log.append(list({k * c % 17 for k in range(4)})) ;
!d[[] if <L> else 1] = c ; keyed[<Y>] = <N> ; log.append(keyed.get(<Y>)) ; keyed.pop(<Y>, 0) ;
log.append(<Y> in keyed) ; log.append(len({<Y>, <Y>, <Y>})) ; keyed.setdefault(<Y>, c) ;
key = <H>
d[key] = d.get(key, `0 ? 0.5 ? 1000`) + `1 ? <N>`
;
for key, e in d.items():
    `d[key] = e + 1 ? <n> += e % 3 ? m = e`
;
!for key in `d ? d.keys() ? d.values() ? d.items()`:
    j += 1
    if <L>:
        `d[-c] = 1 ? d.popitem() ? d.clear() ? d[-j % 9] = d.pop(next(iter(d)))`
;
!for k in seen:
    <i> += k
    if <L>:
        seen.add(c + 100)
;
!if <L>:
    d = `defaultdict(int, d) ? Counter(d) ? OrderedDict(d) ? Lenient(d) ? d.copy()`
<n> = d[<H>]
;
!keyed[Meddler(c % 3, keyed if <L> else {})] = c
log.append(keyed.get(Meddler(c % 2, {})))
;
groups = {}
for k in range(4):
    groups.setdefault(<H>, []).append(k)
log.append(groups)
""",
    expressions={
        "N": "d.get(<H>, <N>) ; d.setdefault(<H>, <N>) ; sum(d.values()) % 99",
        "I": "len(d) ; len(seen)",
        "C": "<H> `in ? not in` d ; <I> % 50 in seen ; <Y> in keyed ; bool(d)",
        "H": """c % 7 ; <I> % 13 ; c % 4 * 1024 ; -(c % 3) ; 'abc'[c % 3] ; f'k{c % 3}' ; 'a' ;
            (c % 2, <I> % 3) ; float(c % 3) ; c % 2 == 0 ; 2**61 - 1 + c % 2 ;
            <O> if <L> else <H> ; <H> if <C> else <H>""",
        "Y": "Key(c % 5) ; Key(<I> % 4) ; c % 5 ; (Key(c % 2), 1)",
    },
    library="""
class Key:
    def __init__(self, v):
        self.v = v
    def __repr__(self):
        return f'Key({self.v})'
    def __hash__(self):
        `pass ? LOG.append('hash')`
        return `self.v ? self.v % 2 ? -1 ? self.v + 2**70`
    def __eq__(self, other):
        `pass ? LOG.append(('eq', self.v))`
        return self.v == other.v if isinstance(other, Key) else `NotImplemented ? self.v == other`
    def __lt__(self, other):
        LOG.append(('lt', self.v))
        return isinstance(other, Key) and self.v < other.v

class Meddler:
    def __init__(self, v, victim):
        self.v, self.victim = v, victim
    def __hash__(self):
        return 1
    def __eq__(self, other):
        for each in (self, other):
            if isinstance(each, Meddler) and each.victim:
                victim, each.victim = each.victim, None
                `victim.clear() ? victim.update(dict.fromkeys(range(20, 40)))`
        return isinstance(other, Meddler) and self.v == other.v

class Lenient(dict):
    def __missing__(self, key):
        return 4
""",
)

TEXT = Theme(
    statements="""
s = <S>[:12] ; s = (s + <S>)[-9:] ; log.append(<S>) ; log.append(<S>) ; !log.append(<S>[c % 4]) ;
log.append(<S>.`split() ? split(',') ? rsplit(' ', 1) ? partition('b') ? splitlines()`) ;
!<i> = int(<S>) ; !<i> += ord(<S>) ; !first, second = <S> ; !data[c % 3] = <I> % 300 ;
!log.append(data.decode()) ; log.append(bytes(data[1:]) + <S>.encode()) ;
!log.append(<S> + (c if <L> else 'z')) ;
before = s
s += <S>[:3]
log.append((before, s))
s = s[-8:]
;
for letter in <S>:
    `<i> += ord(letter) ? d[letter] = d.get(letter, 0) + 1 ? j += letter in 'ab€'`
;
data.append(<I> % 256)
<i> += data[c % 3] + data.pop(0)
;
<i> = (<i> * `3 ? 2**31 ? 10**20` + <I>) % `2**64 ? 10**40 ? (2**521 - 1)`
log.append(`i.bit_length() ? i >> 60 ? -i // 7 ? i & j ? i < j ? str(i)[:5] ? divmod(i, 2**33)`)
;
i, j = j, i + j
""",
    expressions={
        "S": """<S> + <S> ; <S> * (c % 3) ; <S>[`1: ? ::-1 ? :c % 4 ? -2:`] ; str(<N>) ;
            <S>.`upper ? lower ? strip ? lstrip ? rstrip`() ; <S>.replace('a', <S>[:2]) ;
            <S>[:1].join(`[<S>, <S>] ? <S> ? str(k) for k in range(3)`) ; 'abé€😀'[c % 5] ;
            chr(`97 ? 250 ? 65530` + c % 9) ; f'{<I>}:{s!r}' ; f'{<X>:.2f}{c:>{c % 5}}' ;
            f'{<P>}' ; '%s,%d' % (<S>, <I>) ; '€ b' if <L> else <S>""",
        "I": "len(<S>) ; <S>.`find ? rfind ? count`(<S>) ; ord((<S> + 'a')[0]) ; data[c % 3]",
        "C": """<S> `== ? != ? < ? in` <S> ; <S>.`startswith ? endswith`(<S>) ; bool(<S>) ;
            <S>.`isdigit ? isalpha ? isalnum ? isspace ? isupper ? islower`()""",
    },
)
