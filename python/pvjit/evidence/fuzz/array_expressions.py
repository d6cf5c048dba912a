"""Whole-array expressions, each made to have a given shape and sort of dtype."""

import random
import re

from pvjit.evidence.fuzz.operands import Operand, Operands, Shape
from pvjit.evidence.fuzz.templates import Chooser

AXES = ("n", "p", "q")
# A capital is an array of the whole shape: Float, Int, Bool, either Number, or Any. A small letter
# is an array or a scalar that broadcasts to it.
TEMPLATES = {
    "F": """
        <F> + <a> ; <F> + <f> ; <a> + <F> ; <F> - <n> ; <n> - <F> ; <F> * <a> ; <f> * <A> ;
        <F> * <f> + <f> ; <F> * <f> - <F> ; <N> / <n> ; <n> / <F> ; <F> / 3 ; <F> // <n> ;
        <F> % <n> ; -<F> ; +<F> ; abs(<F>) ; <F> ** 2 ; abs(<N>) ** 0.5 ; <F> ** 0.5 ; <F> ** -1 ;
        <F> ** 3 ; abs(<N>) ** -1.5 ; abs(<F>) ** e ; <F> ** k ; 1.01 ** <F> ;
        abs(<F>) ** np.tanh(<f>) ; np.where(<B>, <f>, <n>) ; np.where(<b>, <F>, 0) ;
        np.where(<N>, <f>, <a>) ; np.clip(<F>, -1, 2.5) ; np.clip(<F>, <n>, <n>) ;
        <F>.clip(0.0, None) ; np.minimum(<F>, <n>) ; np.maximum(<n>, <F>) ; np.maximum(<F>, 0) ;
        np.sqrt(np.abs(<N>)) ; np.square(<F>) ; np.negative(<F>) ; np.{rounding}(<F>) ;
        np.{rounding}(<F>) ; np.{total}(<N>) ; np.{total}(<F>) ; np.{total}(<F>) ;
        np.{partial}(<F>) ; np.log(abs(<F>) + 0.5) ; np.exp(-abs(<F>)) ; np.arcsin(<F> % 1) ;
        np.{binary}(<F>, <n>) ; np.{binary}(<n>, <F>) ; <A>.astype({float})
    """,
    "I": """
        <I> + <i> ; <i> - <I> ; <I> * <i> ; <I> + <b> ; <B> * <i> ; <I> // <i> ; <I> % <i> ;
        <i> // <I> ; <I> // 3 ; <I> % 7 ; <I> & <i> ; <i> | <I> ; <I> ^ <i> ; <I> << <i> ;
        <I> >> <i> ; <I> << (<I> & 7) ; <I> >> 2 ; -<I> ; ~<I> ; abs(<I>) ; <I> ** 2 ; <I> ** 3 ;
        <I> ** k ; <I> ** (<I> & 3) ; np.where(<B>, <i>, <i>) ; np.clip(<I>, 2, 50) ;
        np.clip(<I>, <i>, {large}) ; np.minimum(<I>, <i>) ; np.maximum(<i>, <I>) ; np.square(<I>) ;
        np.negative(<I>) ; np.sign(<I>) ; np.abs(<I>) ; <A>.astype({int}) ; <B>.astype({int}) ;
        np.clip(<F>, 0, 100).astype({int}) ; <I> {arithmetic} {edge} ; np.where(<B>, <I>, {edge})
    """,
    "B": """
        <F> {comparison} <n> ; <F> {comparison} <f> ; <a> {comparison} <A> ; <I> {comparison} <i> ;
        <F> > 0 ; <I> {comparison} {large} ; <I> {comparison} {edge} ; <B> & <b> ; <b> | <B> ;
        <B> ^ <b> ; ~<B> ; <B> + <b> ; <B> * <b> ; np.{test}(<F>) ; np.{test}(<A>) ;
        np.logical_{logic}(<A>, <a>) ; np.logical_not(<A>) ; <N>.astype(bool) ;
        np.where(<B>, <b>, <b>) ; np.maximum(<B>, <b>)
    """,
}
# Nothing here shows the sign of a NaN, which is allowed to differ.
WORDS = {
    "rounding": "floor ; ceil ; trunc ; rint",
    "total": "sin ; cos ; tan ; tanh ; arctan ; arcsinh ; cbrt ; radians ; degrees ; sign ; fabs",
    "partial": "sqrt ; exp ; exp2 ; expm1 ; log ; log2 ; log10 ; log1p ; arccos ; reciprocal",
    "binary": "arctan2 ; hypot ; fmax ; fmin ; fmod ; add ; subtract ; multiply ; logaddexp",
    "test": "isnan ; isinf ; isfinite",
    "logic": "and ; or ; xor",
    "comparison": "< ; <= ; > ; >= ; == ; !=",
    "arithmetic": "+ ; - ; * ; & ; //",
    "float": "float ; np.float64 ; np.float32 ; 'f4'",
    "large": "300 ; 70000 ; 2**31 ; 2**53 + 1 ; 2**63 ; 2**64 ; -2**63 - 1 ; -1",
    "edge": "127 ; 127 ; 100 ; 128 ; 255 ; 256 ; -1 ; -129 ; 2**31",
}
SCALARS = {
    "F": "x ; x ; x ; 0.5 ; -2.0 ; 0.1 ; 1.0 ; -0.0 ; 1e-3 ; np.float32(0.1) ; np.float64(3)",
    "I": "k ; k ; w ; w ; 1 ; 2 ; 3 ; 7 ; 100",
    "B": "True ; False ; np.True_ ; k > 1",
}
# The sorts that each reduction takes, by the sort that it gives.
REDUCTIONS = {
    "F": "sum F ; sum F ; sum F ; mean A ; mean F ; min F ; max F ; prod F ; var N ; std N",
    "I": "sum I ; sum B ; min I ; max I ; prod I ; count_nonzero A ; argmax N",
    "B": "any A ; all A ; any B ; all B ; max B",
}
# For each length that an argument's axis may have, the slices that take `{n}` elements from it.
# `k` is from 0 to 2.
SLICES = {
    "{n}": ": ; " * 24 + "::-1 ; ::-1 ; :{n} ; -99999:99999 ; 99999::-1",
    "{n} + 2": "1:-1 ; 2: ; :-2 ; 1:-1 ; 2: ; :-2 ; k:k + {n} ; :{n} ; -2:0:-1 ; :1:-1",
    "2 * {n}": "::2 ; 1::2 ; ::-2 ; {n}: ; :{n}",
    # Each call decides whether this is the axis's length or 1.
    "{n}_or_1": ": ; : ; ::-1",
}
EXTENTS = {form.format(n=axis): (axis, form) for axis in AXES for form in SLICES}
FAMILIES = ("i8 ; i8 ; i4 ; i2 ; i1", "u1 ; u2 ; u4 ; u8", "i8 ; i4 ; i2 ; i1 ; u1 ; u2 ; u4 ; u8")


def sort_of(dtype: str) -> str:
    return {"f": "F", "b": "B"}.get(dtype[0], "I")


def axes_of(array: Operand) -> Shape:
    """The array's axes, except those of fixed length, which a view indexes away."""
    return tuple(EXTENTS[extent][0] for extent in array.shape if extent in EXTENTS)


def may_stretch(array: Operand) -> bool:
    return any(extent.endswith("_or_1") for extent in array.shape)


class ArrayExpressions(Chooser):
    def __init__(self, rng: random.Random) -> None:
        super().__init__(rng)
        self.operands = Operands(rng)
        self.temporaries: list[Operand] = []
        self.shapes: list[Shape] = []
        # Signed and unsigned ints are mostly kept apart, since many operations on both raise.
        (integers,) = rng.choices(FAMILIES, (6, 2, 2))
        self.dtypes = {"F": "f8 ; " * 12 + "f4 ; " * 7 + "f2", "I": integers, "B": "b1"}
        # Most arrays share a dtype, so that they can overlap.
        self.usual = {sort: self.pick(dtypes) for sort, dtypes in self.dtypes.items()}

    def argument(self, sort: str, axes: Shape, stretches: bool) -> Operand:
        forms = "{n} ; " * 10 + "{n} + 2 ; {n} + 2 ; 2 * {n}" + " ; {n}_or_1" * 4 * stretches
        shape = [self.pick(forms).format(n=axis) for axis in axes]
        if self.chance(0.12):
            shape.reverse()
        if not shape or (len(shape) < 3 and self.chance(0.1)):
            shape.insert(self.rng.randint(0, len(shape)), "3")
        dtype = self.usual[sort] if self.chance(0.7) else self.pick(self.dtypes[sort])
        return self.operands.add("a", dtype, tuple(shape))

    def array(self, sort: str, shape: Shape, stretches: bool = False) -> Operand:
        """A variable that has a view of the shape."""
        axes = tuple(axis for axis in shape if axis != "1")
        for arrays, share in ((self.temporaries, 0.65), (self.operands.all, 0.7)):
            suitable = [
                each
                for each in arrays
                if sort_of(each.dtype) == sort
                and axes in (axes_of(each), axes_of(each)[::-1])
                and (each.shape or not shape)
                and (stretches or not may_stretch(each))
            ]
            if suitable and self.chance(share):
                return self.rng.choice(suitable)
        return self.argument(sort, axes, stretches)

    def view(self, array: Operand, shape: Shape) -> str:
        axes = tuple(axis for axis in shape if axis != "1")
        name, extents = array.name, array.shape
        if axes_of(array) != axes or (len(axes) > 1 and axes == axes[::-1] and self.chance(0.3)):
            name, extents = f"{name}.T", extents[::-1]
        indices = [
            self.pick(SLICES[EXTENTS[extent][1]]).format(n=EXTENTS[extent][0])
            if extent in EXTENTS
            else self.pick("0 ; -1 ; k" if extent == "3" else "0")
            for extent in extents
        ]
        for position, axis in enumerate(shape):
            if axis == "1":
                kept = [at for at, each in enumerate(indices) if re.search(":|None|newaxis", each)]
                at = kept[position] if position < len(kept) else len(indices)
                indices.insert(at, self.pick("None ; np.newaxis"))
        if indices[:1] == [":"] and len(indices) > 1 and self.chance(0.12):
            indices[0] = "..."
        while indices[-1:] == [":"] and "..." not in indices and self.chance(0.9):
            indices.pop()
        return f"{name}[{', '.join(indices)}]" if indices else name

    def reduction(self, sort: str, shape: Shape, depth: int) -> str:
        function, source_sort = self.pick(REDUCTIONS[sort]).split()
        extra = self.rng.choice([axis for axis in AXES if axis not in shape])
        if not shape:
            source, arguments = self.rng.choice([(extra,), *self.shapes[:1]]), ""
        else:
            keeps = "1" in shape
            at = shape.index("1") if keeps else self.rng.randint(0, len(shape))
            source = (*shape[:at], extra, *shape[at + keeps :])
            axis = at - len(source) if self.chance(0.35) else at
            arguments = f"{self.pick('axis= ; axis= ; ')}{axis}{', keepdims=True' * keeps}"
        operand = self.expression(source_sort, source, depth)
        if function == "count_nonzero" or self.chance(0.4):
            return f"np.{function}({operand}, {arguments})"
        return f"({operand}).{function}({arguments})"

    def unfused(self, sort: str, shape: Shape, depth: int) -> str:
        """An operation that the compiler leaves to NumPy."""
        if sort == "F" and len(shape) <= 2 and self.chance(0.4):
            inner = self.rng.choice(AXES)
            left = self.expression("F", (*shape[:1], inner), 0)
            return f"({left}) @ ({self.expression('F', (inner, *shape[1:]), depth)})"
        template = self.pick(
            f"<{sort}>[np.arange({shape[0]}) // 2] ; np.roll(<{sort}>, 1) ; <{sort}>.copy()"
            + f" ; np.cumsum(<{sort}>, axis=-1) ; <{sort}>.cumsum(0)" * (sort != "B")
        )
        return self.fill(template, shape, depth)

    def expression(self, sort: str, shape: Shape, depth: int, stretches: bool = False) -> str:
        sort = self.rng.choice({"N": "FFI", "A": "FFIIB"}.get(sort, sort))
        self.shapes.append(shape)
        if depth <= 0 or self.chance(0.1):
            return self.view(self.array(sort, shape, stretches), shape)
        if len(shape) < 3 and self.chance(0.8 if not shape else 0.5 if "1" in shape else 0.12):
            return self.reduction(sort, shape, depth - 1)
        if shape and self.chance(0.06):
            return self.unfused(sort, shape, depth - 1)
        if len(shape) > 1 and self.chance(0.1):
            column = self.expression(sort, (*shape[:-1], "1"), depth - 1)
            return f"({column}) {self.pick('+ ; *')} ({self.expression(sort, shape[-1:], 0)})"
        if len(shape) > 1 and self.chance(0.05):
            return f"({self.expression(sort, shape[::-1], depth - 1)}).T"
        return self.fill(self.pick(TEMPLATES[sort]), shape, depth - 1)

    def broadcast(self, sort: str, shape: Shape, depth: int) -> str:
        sort = self.rng.choice({"N": "FFI", "A": "FFIIB"}.get(sort, sort))
        if self.chance(0.3):
            return self.pick(SCALARS[sort])
        if shape and self.chance(0.2):
            shape = shape[self.rng.randint(1, len(shape)) :]
        elif len(shape) > 1 and self.chance(0.2):
            at = self.rng.randrange(len(shape))
            shape = (*shape[:at], "1", *shape[at + 1 :])
        return self.expression(sort, shape, depth, stretches=True)

    def fill(self, template: str, shape: Shape, depth: int) -> str:
        def word(match: re.Match[str]) -> str:
            if match[1] == "int":
                return f"'{self.pick(self.dtypes['I'])}'"
            return self.pick(WORDS[match[1]])

        def hole(match: re.Match[str]) -> str:
            make = self.broadcast if match[1].islower() else self.expression
            return f"({make(match[1].upper(), shape, depth)})"

        return re.sub(r"<(\w)>", hole, re.sub(r"{(\w+)}", word, template))
