"""Tokenize and evaluate arithmetic formulas with a recursive-descent parser."""

import math
import random
from collections import namedtuple

Token = namedtuple("Token", ["kind", "value"])
FUNCTIONS = {"abs": abs, "sqrt": math.sqrt, "min": min, "max": max}


class FormulaError(Exception):
    pass


def tokenize(source):
    i = 0
    while i < len(source):
        char = source[i]
        start = i
        i += 1
        if char.isspace():
            continue
        if char.isdigit():
            while i < len(source) and (source[i].isdigit() or source[i] == "."):
                i += 1
            text = source[start:i]
            yield Token("number", float(text) if "." in text else int(text))
        elif char.isalpha():
            while i < len(source) and source[i].isalnum():
                i += 1
            yield Token("name", source[start:i])
        elif char in "+-*/(),":
            yield Token(char, char)
        else:
            raise FormulaError(f"unexpected character {char!r} at {start}")
    yield Token("end", None)


class Evaluator:
    def __init__(self, source, variables):
        self.tokens = tokenize(source)
        self.variables = variables
        self.current = next(self.tokens)

    def take(self, kind=None):
        token = self.current
        if kind is not None and token.kind != kind:
            raise FormulaError(f"expected {kind}, found {token.kind}")
        self.current = next(self.tokens, token)
        return token.value

    def evaluate(self):
        value = self.expression()
        self.take("end")
        return value

    def expression(self):
        value = self.term()
        while self.current.kind in ("+", "-"):
            if self.take() == "+":
                value += self.term()
            else:
                value -= self.term()
        return value

    def term(self):
        value = self.factor()
        while self.current.kind in ("*", "/"):
            if self.take() == "*":
                value *= self.factor()
            else:
                value /= self.factor()
        return value

    def factor(self):
        kind = self.current.kind
        if kind == "number":
            return self.take()
        if kind == "-":
            self.take()
            return -self.factor()
        if kind == "(":
            self.take()
            value = self.expression()
            self.take(")")
            return value
        name = self.take("name")
        if self.current.kind == "(":
            return FUNCTIONS[name](*self.arguments())
        if name not in self.variables:
            raise FormulaError(f"unknown variable {name}")
        return self.variables[name]

    def arguments(self):
        self.take("(")
        values = [self.expression()]
        while self.current.kind == ",":
            self.take()
            values.append(self.expression())
        self.take(")")
        return values


def run(formulas, scenarios):
    results = []
    for variables in scenarios:
        for source in formulas:
            try:
                results.append(Evaluator(source, variables).evaluate())
            except FormulaError as error:
                results.append(f"#ERROR {error}")
            except (ZeroDivisionError, ValueError):
                results.append("#NUM")
    return results


def random_formula(rng, depth):
    if depth == 0:
        leaves = [
            str(rng.randrange(100)),
            f"{rng.uniform(0, 9):.2f}",
            "price",
            "qty",
            "tax",
        ]
        return rng.choices([*leaves, "typo", "$"], [30, 20, 20, 20, 10, 0.2, 0.1])[0]
    shapes = ["{} + {}", "{} * {}", "({} - {})", "{} / ({})", "max({}, {})"]
    shapes += ["min({}, -{})", "sqrt(abs({})) * {}"]
    left = random_formula(rng, depth - 1)
    return rng.choice(shapes).format(left, random_formula(rng, rng.randrange(depth)))


def inputs():
    rng = random.Random(508)
    formulas = [random_formula(rng, 5) for _ in range(500)]
    scenarios = [
        {"price": rng.uniform(1, 50), "qty": rng.randrange(20), "tax": 0.2} for _ in range(24)
    ]
    return formulas, scenarios


def main():
    return run(*inputs())
