"""Random expressions. They are typed loosely, so that most programs run to their end."""

import random

from pvjit.evidence.fuzz.templates import Filler, choices

# A capital letter in angle brackets is a hole: Int, Real, any Number, Condition, Tuple, Vector,
# Matrix, indeX, Object. A small one is a variable of that sort.
TEMPLATES = {
    "I": """
        <I> + <I> ; <I> - <I> ; <I> * <I> ; <I> + <i> ; <I> // (<I> | 1) ; <I> % (<I> | 1) ;
        <I> // <I> ; <I> % 7 ; <I> // 4 ; <I> % 16 ; <I> // -3 ; <I> & <I> ; <I> | <I> ;
        <I> ^ <I> ; <I> << (<X> & 63) ; <I> >> (<X> & 127) ; <I> >> 33 ; <I> << 5 ; -<I> ;
        ~int(<I>) ; abs(<I>) ; <I> ** 2 ; (<I> * <I> + <I>) & MASK ; <I> * <I> % 1000003 ;
        (<I> * <I>) >> 64 ; min(<I>, <I>) ; max(<I>, <I>, <I>) ; int(<R>) ; round(<R>) ;
        math.floor(<R>) ; len(<V>) ; <M>.shape[1] ; <V>.size ; int(<C>) ; divmod(<I>, 5)[1] ;
        pow(int(<I>), 5, 97) ; math.gcd(int(<I>), 12) ; <I> if <C> else <I> ; <I> or <I> ;
        len(<O>) ; int(<V>[<X>].real) ; recurse(<X> & 3, <I>) ; SCALE ; len(range(<X>, <X>, 2))
    """,
    "R": """
        <R> + <R> ; <R> - <R> ; <R> * <R> ; <R> / <R> ; <R> / 3 ; <R> // 0.7 ; <R> % <R> ;
        <R> ** 2 ; abs(<R>) ** 0.5 ; <R> * <I> ; <I> / (<I> | 1) ; <I> + <R> ; -<R> ; float(<I>) ;
        max(<R>, 0) ; min(<R>, <R>) ; math.sqrt(abs(<R>)) ; math.sin(<R>) ; math.exp(-abs(<R>)) ;
        math.log(<R>) ; math.atan2(<R>, <R>) ; math.hypot(<R>, 1) ; round(<R>, 2) ; abs(<N>) ;
        <N>.real ; <R> if <C> else <I> ; np.float32(<R>) ; np.sqrt(abs(float(<R>))) ;
        WEIGHTS[<X>] ; <T>[0] ; <T>[<X> % 2] ; <V>[<X>].real
    """,
    "N": """
        <R> ; <I> ; <V>[<X>] ; <V>[<X>] ; <M>[<X>, <X>] ; <M>[<X>][<X>] ; <N> + <N> ; <N> * <N> ;
        <N> + <V>[<X>] ; <V>[<X>] * 2 ; <N> - 1 ; <N> / 2 ; <N> * 1j ; complex(<R>, <R>) ; <C> ;
        helper(<N>, <V>) ; helper(<N>, <V>, k=<X>) ; <N> if <C> else <N> ; [<N>, 1][0] ;
        (lambda z: z + 1)(<N>) ; sum(<T>) ; helper(*(<N>, <V>)) ; <V>.sum() ; np.int32(<X>)
    """,
    "C": """
        <I> < <I> ; <I> == <I> ; <R> >= <R> ; <R> < <I> ; <N> != <N> ; <I> % 2 == 0 ; not <N> ;
        <C> and <C> ; <C> or <C> ; 0 <= <X> < 3 ; <X> in (1, 2, 5) ; <t> is <t> ; <v> is <v> ;
        math.isnan(<R>) ; <n> is None ; <I> in <O> ; bool(<I>)
    """,
    "T": """
        (<R>, <R>) ; (<I>, <R>) ; (<t>[1], <t>[0]) ; <T> if <C> else <T> ; divmod(<I>, 3) ;
        <M>.shape
    """,
    "V": """
        <v> ; <v> ; <v> ; <M>[<X>] ; <V>.copy() ; np.zeros(4) ; np.full(5, <R>) ;
        np.ones_like(<V>) ; <V> if <C> else <V> ; <v>[::-1] ; WEIGHTS ; np.arange(4)
    """,
    "M": "<m> ; <m> ; <m> ; <m>.T ; np.ones((3, 4), np.int16)",
    "X": "<x> ; <x> - 1 ; <x> + 1 ; 2 * <x> ; 3 - <x> ; int(<I>) % 3 ; -1 ; 0",
    "O": "<o> ; [<N>, <N>] ; {<I>: <N>} ; f'{<N>!r:>3}' ; [z * 2 for z in <T>] ; <o>[-2:]",
}
CHOICES = {sort: choices(text) for sort, text in TEMPLATES.items()}
VARIABLES = {"i": "i j", "r": "x y", "n": "n", "t": "t s", "v": "a b", "m": "m", "o": "log"}
CONSTANTS = {
    "I": "0 1 2 -1 7 255 1000003 2**31 2**62 (2**63-1) (-2**63) 0x9E3779B97F4A7C15",
    "R": "0.0 1.0 0.1 -2.5 1e308 3.0",
    "C": "True False",
    "X": "0 1 2",
}
LEAVES = {"I": "iix", "R": "r", "N": "nri", "T": "t", "V": "v", "M": "m", "X": "x", "O": "o"}


class Expressions(Filler):
    def __init__(self, rng: random.Random) -> None:
        super().__init__(rng)
        # The counters of the loops around the current statement.
        self.counters: list[str] = []

    def variable(self, sort: str) -> str:
        names = self.counters or ["k"] if sort == "x" else VARIABLES[sort].split()
        return self.rng.choice(names)

    def leaf(self, sort: str) -> str:
        if sort in CONSTANTS and (sort not in LEAVES or self.rng.random() < 0.25):
            return self.rng.choice(CONSTANTS[sort].split())
        return self.variable(self.rng.choice(LEAVES[sort]))

    def expression(self, sort: str, depth: int) -> str:
        is_leaf = depth <= 0 or self.rng.random() < (0.6 if sort in "VMXT" else 0.2)
        if is_leaf and (sort != "C" or depth < 0):
            return self.leaf(sort)
        return self.fill(self.rng.choice(CHOICES[sort]), depth - 1)
