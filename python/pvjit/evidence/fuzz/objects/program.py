"""Puts a program together from a few themes. `subject` is called until its loop is long warm."""

import ast
import random
import re
import textwrap

from pvjit.evidence.fuzz import tuning
from pvjit.evidence.fuzz.objects import containers, control, inlining, instances, lifetimes
from pvjit.evidence.fuzz.objects.hierarchy import hierarchy
from pvjit.evidence.fuzz.objects.theme import COMMON, LEAVES, LOCALS, VARIABLES
from pvjit.evidence.fuzz.templates import Filler, choices, indented, normalised

THEMES = (
    instances.INSTANCES,
    instances.PATCHING,
    containers.SEQUENCES,
    containers.MAPPINGS,
    containers.TEXT,
    control.HANDLERS,
    control.GENERATORS,
    control.FUNCTIONS,
    lifetimes.LIFETIMES,
    inlining.INLINING,
)
WEIGHTS = (3, 1.5, 1.5, 1, 1, 1.5, 1.5, 1.5, 1.5, 2.5)
HANDLER = "except Exception as error:\n    log.append((repr(error), error.__traceback__.tb_lineno))"
PARAMETERS = "start, stop, xs, d, log"
INPUTS = """
def inputs():
    xs = `[1, 2, 3] ? [0.5, 1.5, -2.5, 4.0] ? [1000, 2000, 3000, 4000] ? [1, 2.5, 300]`
    d = `{{}} ? {{0: 1, 1: 2.5}} ? {{'a': 1000, 'b': 2000}}`
    for start in range(0, {total}, {length}):
        yield start, start + {length}, xs, d, LOG
        LOG.clear()
"""


def words(text: str) -> set[str]:
    return set(re.findall(r"(?<![.\w'])[A-Za-z_]\w*", text))


def names_of(node: ast.stmt) -> set[str]:
    if isinstance(node, ast.Import | ast.ImportFrom):
        return {alias.name for alias in node.names}
    if isinstance(node, ast.Assign):
        return {ast.unparse(target) for target in node.targets}
    assert isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef)
    return {node.name}


def needed(library: str, user: str) -> str:
    """The definitions that `user` names, and those that they name."""
    definitions = [(names_of(node), ast.unparse(node)) for node in ast.parse(library).body]
    wanted = words(user)
    while True:
        texts = [text for names, text in definitions if names & wanted]
        if (reached := words("\n".join(texts))) <= wanted:
            return "\n".join(texts)
        wanted |= reached


class Generator(Filler):
    def __init__(self, rng: random.Random) -> None:
        super().__init__(rng)
        self.themes = rng.choices(THEMES, WEIGHTS, k=rng.choice((1, 2, 2, 3)))
        self.length = rng.choice((30, 40, 60, 100))

    def decided(self, text: str) -> str:
        return re.sub(r"`([^`]*)`", lambda match: self.rng.choice(match[1].split(" ? ")), text)

    def variable(self, sort: str) -> str:
        return self.pick(VARIABLES[sort])

    def late(self) -> str:
        """A condition that is false until the loop has warmed up."""
        turn = self.rng.randrange(25, tuning.OBJECT_PROGRAM_CALLS * self.length)
        return self.pick(f"c == {turn} ; c == {turn} ; c > {turn} ; c % {turn} == {turn - 1}")

    def expression(self, sort: str, depth: int) -> str:
        if sort == "L":
            return self.late()
        own = [each.expressions[sort] for each in self.themes if sort in each.expressions]
        tables = own if own and self.chance(0.7) else [COMMON.expressions.get(sort, "")]
        if sort in LEAVES and (depth <= 0 or not tables[0] or self.chance(0.3)):
            return self.fill(self.pick(LEAVES[sort]), 0)
        options = choices(self.rng.choice(own if sort not in LEAVES else tables))
        if depth <= 0:
            options = [each for each in options if f"<{sort}>" not in each]
        return self.fill(self.decided(self.rng.choice(options)), depth - 1)

    def statement(self, depth: int) -> str:
        theme = COMMON if self.chance(0.2) else self.rng.choice(self.themes)
        options = [each for each in choices(theme.statements) if depth or "<B>" not in each]
        template = self.decided(self.rng.choice(options))
        lines = [
            textwrap.indent(self.statement(depth - 1), line.removesuffix("<B>"))
            if line.endswith("<B>")
            else self.fill(line, self.rng.choice((1, 1, 2)))
            for line in template.removeprefix("!").split("\n")
        ]
        if template.startswith("!") and self.chance(0.95):
            return f"try:\n{indented(*lines)}\n{HANDLER}"
        return "\n".join(lines)

    def loop_body(self) -> str:
        while True:
            body = "\n".join(self.statement(1) for _ in range(self.rng.randint(2, 5)))
            if len(re.findall(r"\w+", body)) <= tuning.OBJECT_LOOP_TOKENS:
                return body

    def subject(self) -> str:
        body = self.loop_body()
        used = words(body) | {"i"}
        if "q" in used:
            used.add("p")
        mine = {name: forms for name, forms in LOCALS.items() if name in used}
        start = [f"{name} = {self.decided(first)}" for name, (first, _) in mine.items()]
        # Return only some variables, so that some objects never escape.
        results = ", ".join(last for _, last in mine.values() if self.chance(0.7)) or "i"
        header = self.pick("for ; for ; for ; c = start - 1\nwhile c < stop - 1:\n    c += 1")
        if header == "for":
            header = "for c in range(start, stop):"
        loop = [*start, header, indented(body)]
        if self.chance(0.8):
            return f"def subject({PARAMETERS}):\n{indented(*loop, f'return {results}')}"
        # The same statements in a generator's frame, whose variables outlive each turn.
        steps = indented(*loop, "    yield i", f"yield {results}")
        consumer = self.decided("`list(@) ? [e for e in @]`").replace("@", f"steps({PARAMETERS})")
        return f"def steps({PARAMETERS}):\n{steps}\ndef subject({PARAMETERS}): return {consumer}"

    def program(self) -> str:
        inputs = INPUTS.format(total=tuning.OBJECT_PROGRAM_CALLS * self.length, length=self.length)
        main = self.subject() + self.decided(inputs)
        library = "\n".join([COMMON.library, hierarchy(self), *(each.library for each in THEMES)])
        return f"{needed(self.decided(library), main)}\n{main}"


def generate(seed: int) -> str:
    return normalised(Generator(random.Random(seed)).program())
