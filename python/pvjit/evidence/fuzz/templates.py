"""Source text with holes, which every kind of program is made from."""

import abc
import ast
import random
import re
import textwrap


def choices(text: str) -> list[str]:
    return [each.strip() for each in text.split(";")]


def indented(*statements: str) -> str:
    return textwrap.indent("\n".join(filter(None, statements)), "    ")


def normalised(source: str) -> str:
    """As the shrinker would write it, with no needless brackets."""
    return ast.unparse(ast.parse(source)) + "\n"


class Chooser:
    def __init__(self, rng: random.Random) -> None:
        self.rng = rng

    def chance(self, probability: float) -> bool:
        return self.rng.random() < probability

    def pick(self, text: str) -> str:
        return self.rng.choice(choices(text))


class Filler(Chooser, abc.ABC):
    """A hole is a letter in angle brackets: a capital for an expression, else a variable."""

    @abc.abstractmethod
    def variable(self, sort: str) -> str: ...

    @abc.abstractmethod
    def expression(self, sort: str, depth: int) -> str: ...

    def fill(self, template: str, depth: int) -> str:
        def hole(match: re.Match[str]) -> str:
            sort = match[1]
            return self.variable(sort) if sort.islower() else f"({self.expression(sort, depth)})"

        return re.sub(r"<(\w)>", hole, template)
