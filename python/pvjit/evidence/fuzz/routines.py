"""Random programs of everyday NumPy: small vectors, draws, products, searches and records."""

import random

from pvjit.evidence.fuzz.templates import Filler, choices, indented, normalised

# F is a float, I an index and T a time. V is a vector of n floats, U one of any length, B a mask of
# n, X holds n indices, and M is n by n.
EXPRESSIONS = {
    "F": """
        <F> + <F> ; <F> * 0.5 - <F> ; <V>[<I>] ; <M>[<I>, <I>] ; <V> @ <V> ; np.dot(<V>, <V>) ;
        np.vdot(<V>, <V>) ; np.inner(<V>, <V>) ; np.trace(<M>) ; np.linalg.norm(<U>) ;
        np.linalg.norm(<M>) ; np.linalg.det(<M>) ; <U>.sum() ; <V>.mean() ; <V>.max() ;
        np.ptp(<V>) ; np.median(<V>) ; np.percentile(<V>, 30) ; np.nanmean(<V>) ; np.nansum(<U>) ;
        np.nanstd(<V>) ; np.nanmax(<V>) ; np.interp(<F>, np.sort(<V>), <V>) ; np.sign(<F>) ;
        np.round(<F>, 2) ; np.clip(<F>, -1.0, 1.0) ; np.fmod(<F>, 1.5) ; np.tanh(<F>) ;
        (<F> if np.isclose(<F>, x) else y) ; abs(cmath.exp(1j * <F>) + 1) ; rng.normal() ;
        rng.random() ; rng.exponential(2.0) ; rng.gamma(0.5, abs(<F>)) ; rng.choice(<V>) ;
        rng.poisson(3.0) * 0.5 ; legacy.randn() ; legacy.uniform(-1, <F>) ; legacy.beta(2, 0.5) ;
        plain.random() ; plain.gauss(0, <F>) ; plain.choice((-1.0, 1.0)) ; records[<I>]['x'] ;
        records['x'][<I>] * records[<I>]['k'] ; (<T> - <T>) / np.timedelta64(1, 'm') ;
        (<V> * 1j + <V>).imag.sum()
    """,
    "I": """
        i % n ; -1 ; np.argmax(<V>) ; <V>.argmin() ; <X>[<I>] ; np.count_nonzero(<B>) % n ;
        np.searchsorted(np.sort(<V>), <F>) % n ; rng.integers(n) ; legacy.randint(0, n) ;
        plain.randrange(n) ; int(<T> < <T>) - 1 ; len(<U>) % n
    """,
    "T": "times[<I>] ; <T> + np.timedelta64(<I>, 'h') ; records[<I>]['t'] ; max(<T>, times[0])",
    "V": """
        <V> + <V> ; <F> * <V> ; <V> - <V> * <F> ; <V> / (1 + abs(<V>)) ; <M>[<I>] ; <M>[:, <I>] ;
        <M> @ <V> ; <V> @ <M> ; np.dot(<M>, <V>) ; np.linalg.solve(<M>, <V>) ; <V>[<X>] ;
        <V>[::-1] ; np.take(<V>, <X>) ; np.sort(<V>) ; np.partition(<V>, <I>) ; np.cumsum(<V>) ;
        <V>.cumprod() ; np.roll(<V>, <I>) ; np.flip(<V>) ; np.where(<B>, <V>, <F>) ;
        <M>.sum(axis=0) ; <V>.copy() ; np.linalg.norm(<M>, axis=1) ; np.linspace(<F>, <F>, n) ;
        np.arange(n) * 0.5 ; np.zeros(n) ; np.full(n, <F>) ; np.append(np.diff(<V>), <F>) ;
        np.concatenate((<V>[1:], [<F>])) ; np.asarray(<V>) ; np.sign(<V>) ; np.round(<V>, 1) ;
        np.sin(<V>) ; np.heaviside(<V>, 0.5) ; np.bincount(<X> % n, <V>, n) ; <M>[<X>, <X>] ;
        np.interp(<V>, np.sort(<V>), <V>) ; rng.normal(size=n) ; rng.permutation(<V>) ;
        legacy.rand(n) ; legacy.choice(<V>, n) ; records['x'] ; abs(<V> * 1j - <V>)
    """,
    "U": """
        <V> ; <V> ; <V>[<B>] ; <V>[: <I>] ; np.array([<F>, <F>, <F>]) ; np.array((<F>, 1)) ;
        np.cross(np.array([<F>, y, 1.0]), np.array([x, 2, <F>])) ; np.diff(<V>) ; <M>.ravel() ;
        <M>.flatten() ; np.repeat(<U>, 2) ; np.hstack((<U>, <F>)) ; np.concatenate([<U>, <U>]) ;
        <V>[np.flatnonzero(<B>)] ; <V>[np.nonzero(<B>)[0]] ; <U> * <F> ; np.vstack((<V>, <V>))[1] ;
        np.stack([<V>, <V>], axis=1).sum(axis=0)
    """,
    "B": "<V> > <F> ; <V> < <V> ; <B> & <B> ; ~<B> ; np.isclose(<V>, <V>) ; rng.random(n) < 0.5",
    "X": """
        np.argsort(<V>) ; <V>.argsort(kind='stable') ; np.arange(n) ; <X>[<X>] ;
        <X> - n * (<X> > 0) ; <M>.argmax(axis=1) ; rng.integers(0, n, n) ; legacy.permutation(n) ;
        rng.choice(n, n)
    """,
    "M": """
        <M> + <M> ; <M> * <F> ; <M>.T ; <M> @ <M> ; np.dot(<M>, <M>) ; np.outer(<V>, <V>) ;
        np.eye(n) ; np.linalg.inv(<M>) ; np.linalg.cholesky(s @ s.T + np.eye(n)) ; <M>[<X>] ;
        np.transpose(<M>) ; <M>.ravel().reshape(n, -1) ; np.roll(<M>, 1, axis=0) ; np.fliplr(<M>) ;
        <M> - <V> ; np.cumsum(<M>, axis=1) ; rng.standard_normal((n, n))
    """,
}
VARIABLES = {
    "f": "x ; y",
    "i": "j",
    "t": "times[0]",
    "v": "v ; w",
    "u": "v ; w",
    "b": "v > 0",
    "x": "order",
    "m": "m ; s",
}
STATEMENTS = """
    <f> = <F> ; <f> = <F> ; <f> += <F> ; j = <I> ; <v> = <V> ; <v> = <V> ; <v> += <V> ; <m> = <M> ;
    <v> -= <F> * <V> ; <v>[<I>] = <F> ; <v>[:] = <V> ; <m>[<I>] = <V> ; <m>[:, <I>] += <V> ;
    <v>[<B>] = <F> ; <v>[<X>] = <V> ; <v>[<X>] += 1 ; <m>[<B>] *= 0.5 ; order = <X> ; <v>.sort() ;
    v, w = w, <V> ; x, y = np.array([<F>, <F>]) ; x, y = <V>[:2] ; rng.shuffle(<v>) ;
    legacy.shuffle(order) ; kept.append(<U>) ; kept.append(<M>) ; kept.append([<F>, <T>]) ;
    records[<I>]['x'] = <F> ; records['k'][<I>] += 1 ; times[<I>] = <T>
"""
FAILURES = """
    <V>[<X> + n] ; <V> @ <U> ; np.linalg.inv(<M> * 0) ; <V>[<B>[1:]] ; <U>.reshape(2, -1) ;
    rng.normal(0, <F>) ; np.argmax(<V>[:i - 1]) ; np.linalg.cholesky(<M>) ; plain.randrange(2 - i)
"""
PARAMETERS = "v, w, m, s, order, records, times, rng, legacy, plain, n"


class Generator(Filler):
    def variable(self, sort: str) -> str:
        return self.pick(VARIABLES[sort])

    def expression(self, sort: str, depth: int) -> str:
        if depth <= 0 or self.chance(0.3):
            return self.variable(sort.lower())
        return self.fill(self.pick(EXPRESSIONS[sort]), depth - 1)

    def statement(self) -> str:
        text = self.fill(self.pick(FAILURES if self.chance(0.02) else STATEMENTS), 2)
        return f"if {self.fill('<f> < <F>', 1)}: {text}" if self.chance(0.15) else text


def generate(seed: int) -> str:
    rng = random.Random(seed)
    generator = Generator(rng)
    body = indented(*(generator.statement() for _ in range(rng.randint(2, 5))))
    lengths = [rng.choice((2, 3, 3, 4, 9)), rng.choice((1, 3, 5, 17, 70))]
    oddity = rng.choice(
        choices("pass ; pass ; pass ; v[0] = np.nan ; w = v ; w = m[:, 0] ; s = s.T")
    )
    return normalised(f"""import cmath
import random

import numpy as np

def subject({PARAMETERS}):
    x, y, j, kept = 0.5, -1.25, 0, []
    for i in range({rng.choice((1, 3, 3, 40))}):
{indented(body)}
    return x, y, j, v, w, m, s, order, kept

def inputs():
    source = np.random.default_rng({seed})
    for n in {[*lengths, lengths[0]]}:
        v, w = source.normal(size=n), source.normal(size=n).round(1)
        m, s = source.normal(size=(n, n)), source.normal(size=(n, n))
        order = source.permutation(n)
        times = np.datetime64('2024-01-01', 's') + source.integers(10**6, size=n)
        fields = [('k', 'i2'), ('x', 'f8'), ('t', 'M8[m]')]
        records = np.zeros(n, np.dtype(fields, align={generator.chance(0.5)}))
        records['k'], records['x'], records['t'] = order, v, times
        rng, legacy, plain = np.random.default_rng(n), np.random.RandomState(n), random.Random(n)
        {oddity}
        yield {PARAMETERS}
""")
