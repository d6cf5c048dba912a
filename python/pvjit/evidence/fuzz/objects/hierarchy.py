"""A small tree of classes. All have the same attributes and methods, in different layouts."""

from pvjit.evidence.fuzz.templates import Chooser, choices, indented

# The signature, the bodies that any class may have, and the call that an override may build on.
METHODS = [
    ("value(self)", "return self.x ; return self.x + self.y ; return self.y * SCALE", "value()"),
    (
        "shift(self, by=1, *, back=0)",
        """self.x += by\nreturn self.y - back ; self.x, self.y = self.y, by\nreturn back ;
        old = self.y\nself.y = old + 1.5\nreturn old""",
        "shift(by, back=back)",
    ),
    ("pick(self, other)", "return self if self.x < other.x else other ; return other", ""),
    (
        "copy(self)",
        "return type(self)(self.x, self.y) ; return A(self.y, self.x) ; return self",
        "",
    ),
    (
        "__add__(self, other)",
        """if not isinstance(other, A):\n    return NotImplemented
return A(self.x + other.y % 9, self.y) ;
        if type(other) is not type(self):\n    return NotImplemented
return self.__class__(other.x, self.y + 1)""",
        "",
    ),
    ("__radd__(self, other)", "return A(self.y, 2) ; LOG.append('radd')\nreturn self", ""),
    ("__iadd__(self, other)", "self.x += 1\nreturn self ; return NotImplemented", ""),
    ("__mul__(self, by)", "return A(self.x % 7 * (by % 5), self.y)", ""),
    ("__rmul__(self, by)", "return self * by ; return A(by, self.x)", ""),
    ("__neg__(self)", "return A(-self.x, -self.y) ; return self", ""),
    ("__lt__(self, other)", "return self.x < other.x ; return NotImplemented", ""),
    ("__gt__(self, other)", "return self.y > other.y ; return int(self.x > other.x)", ""),
    ("__eq__(self, other)", "return self.x == other.x ; return NotImplemented", ""),
    ("__bool__(self)", "return self.x > 3 ; return True", ""),
    ("__len__(self)", "return 2 ; return int(self.x > self.y)", ""),
    (
        "__getitem__(self, k)",
        "return (self.x, self.y)[k] ; return [self.y, 1][k]",
        "__getitem__(k)",
    ),
    ("__setitem__(self, k, v)", "self.x = v ; if k:\n    self.y = v", ""),
    ("__contains__(self, v)", "return v == self.x ; return self.y", ""),
    ("__iter__(self)", "yield self.x\nyield self.y ; return iter((self.y, self.x))", ""),
    ("__call__(self, v)", "return v + self.y % 3 ; return self.x", "__call__(v)"),
]
ROOT_MEMBERS = """\
bias = 1
__match_args__ = ('x', 'y')
def __repr__(self):
    return f'{type(self).__name__}({self.x}, {self.y})'
@property
def size(self):
    return `self.x - self.y ? abs(self.y) ? self.value()`
@size.setter
def size(self, v):
    self.y = v
@classmethod
def of(cls, v):
    return cls(v, cls.bias)
@staticmethod
def half(v):
    return v // 2"""
CONSTRUCTORS = """
def __init__(self, x, y=0):
    self.x = x
    self.y = y
    self.link = None
;
def __init__(self, x, y=0):
    self.link = None
    self.x, self.y = x, y
;
def __init__(self, x, y=0):
    if x > y:
        self.y = y
    self.x, self.link, self.y = x, None, y
"""
SUBCLASS_MEMBERS = """
bias = `2 ? 0.5` ;
def __init__(self, x, y=1):
    `super().__init__( ? A.__init__(self, `x + 1, y)
;
def __init__(self, *args, **named):
    super().__init__(*args, **named)
;
def __new__(cls, *args, **named):
    return object.__new__(cls)
;
def __getattr__(self, name):
    if name != 'extra':
        raise AttributeError(name)
    return 11
;
def __setattr__(self, name, v):
    object.__setattr__(self, name, 5 if name == 'y' else v)
;
size = `4 ? property(lambda self: self.x, A.size.fset)`
"""


def methods(chooser: Chooser, share: float, *, inherits: bool) -> list[str]:
    made = []
    for signature, bodies, inherited in METHODS:
        if chooser.chance(share):
            calls_up = inherits and inherited and chooser.chance(0.5)
            body = f"return super().{inherited} + 1" if calls_up else chooser.pick(bodies)
            made.append(f"def {signature}:\n{indented(body)}")
    return made


def hierarchy(chooser: Chooser) -> str:
    rng = chooser.rng
    has_slots = chooser.chance(0.4)
    if chooser.chance(0.25):
        header = f"@dataclasses.dataclass(slots={has_slots})\nclass A:"
        layout = ["x: float", "y: float = 0", "link: object = dataclasses.field(default=None)"]
    else:
        header = "class A:"
        layout = ["__slots__ = ('x', 'y', 'link')" * has_slots, chooser.pick(CONSTRUCTORS)]
    members = methods(chooser, 1, inherits=False)
    classes = [f"{header}\n{indented(*layout, ROOT_MEMBERS, *members)}"]
    # Past four, a site takes the generic path.
    names = "ABCDEF"[: rng.choice((1, 2, 2, 3, 3, 4, 5, 6))]
    for position, name in enumerate(names[1:], 1):
        slots = chooser.pick("() ; () ; ('extra',)") if has_slots and chooser.chance(0.8) else ""
        members = rng.sample(choices(SUBCLASS_MEMBERS), rng.choice((0, 0, 1, 2)))
        members += methods(chooser, 0.25, inherits=True)
        body = indented(slots and f"__slots__ = {slots}", *members) or "    pass"
        classes.append(f"class {name}({rng.choice(names[:position])}):\n{body}")
    return "\n".join([*classes, f"KINDS = ({', '.join(names)},)", "KEPT = KINDS[-1](1000, 2.5)"])
