"""Runs one of pyperformance's programs, and calls its benchmarks whenever `suite.py` asks.

usage: suite_worker.py REPLIES_FD PROGRAM [ARGS...]
"""

import ast
import asyncio
import hashlib
import json
import os
import random
import sys
import time
import types
from collections.abc import Callable
from pathlib import Path
from typing import Any

import pyperf  # type: ignore[import-untyped, import-not-found, unused-ignore]

CLOCK = "perf_counter"
KEPT = "kept_by_suite"
PLAIN = (type(None), bool, int, float, complex, str, bytes, bytearray, range)
OPAQUE = (type, types.ModuleType, types.FunctionType)
DEEPEST = 12

Measure = Callable[[int], tuple[float, object]]


class KeepResults(ast.NodeTransformer):
    """Most benchmarks throw their results away. This has them keep the last from each call."""

    def __init__(self) -> None:
        self.count = 0

    def keep(self, node: ast.Expr | ast.Assign) -> ast.Assign:
        self.count += 1
        target = ast.parse(f"{KEPT}[{self.count}] = 0").body[0]
        assert isinstance(target, ast.Assign)
        targets = [*getattr(node, "targets", []), *target.targets]
        return ast.copy_location(ast.Assign(targets, node.value), node)

    def visit_Expr(self, node: ast.Expr) -> ast.stmt:
        return self.keep(node) if isinstance(node.value, ast.Call) else node

    def visit_Assign(self, node: ast.Assign) -> ast.stmt:
        is_result = isinstance(node.value, ast.Call) and CLOCK not in ast.unparse(node)
        return self.keep(node) if is_result else node


def describe(value: Any, seen: dict[int, object], depth: int = 0) -> object:
    """What a value holds, without addresses."""
    if isinstance(value, PLAIN):
        return hex(value) if type(value) is int else repr(value)
    name = type(value).__name__
    if isinstance(value, OPAQUE) or id(value) in seen or depth == DEEPEST:
        return name
    seen[id(value)] = value
    if isinstance(value, set | frozenset):
        return sorted(repr(describe(item, {}, depth + 1)) for item in value)
    if isinstance(value, dict):
        parts: list[Any] = list(value.items())
    elif isinstance(value, list | tuple):
        parts = list(value)
    elif hasattr(value, "tolist"):
        parts = value.tolist()
    elif type(value).__module__ == "__main__":
        slots = [getattr(value, slot, None) for slot in getattr(value, "__slots__", ())]
        parts = [*slots, *getattr(value, "__dict__", {}).items()]
    else:
        return name
    return [name, [describe(part, seen, depth + 1) for part in parts]]


class Runner(pyperf.Runner):  # type: ignore[misc]
    """Takes orders, where pyperf's would start processes of its own."""

    def serve(self, name: str, measure: Measure, arguments: object) -> None:
        reply(name)
        result = None
        while (order := input()) != "next":
            if order == "digest":
                state = describe([result, arguments, namespace], {})
                reply(hashlib.sha256(repr(state).encode()).hexdigest())
            else:
                seconds, result = measure(int(order))
                reply(seconds)

    def bench_time_func(self, name: str, function: Any, *arguments: Any, **_: Any) -> None:
        self.serve(name, lambda loops: (function(loops, *arguments), None), arguments)

    def bench_func(self, name: str, function: Any, *arguments: Any, **_: Any) -> None:
        def measure(loops: int) -> tuple[float, object]:
            start = time.process_time()
            for _ in range(loops):
                result = function(*arguments)
            return time.process_time() - start, result

        self.serve(name, measure, arguments)

    def bench_async_func(self, name: str, function: Any, *arguments: Any, **_: Any) -> None:
        self.bench_func(name, lambda: asyncio.run(function(*arguments)))


def reply(value: object) -> None:
    os.write(replies, json.dumps(value).encode() + b"\n")


if __name__ == "__main__":
    replies, program = int(sys.argv[1]), Path(sys.argv[2])
    sys.argv, sys.path[0] = sys.argv[2:], str(program.parent)
    pyperf.Runner = Runner
    # Processor time leaves out other processes' turns, and includes the compiler's.
    pyperf.perf_counter = time.perf_counter = time.process_time
    random.seed(0)
    tree = ast.parse(program.read_bytes())
    keeper = KeepResults()
    for statement in tree.body:
        if isinstance(statement, ast.FunctionDef) and CLOCK in ast.unparse(statement):
            keeper.visit(statement)
    sys.modules["__main__"] = module = types.ModuleType("__main__")
    namespace = vars(module)
    namespace.update({"__file__": str(program), KEPT: [None] * (keeper.count + 1)})
    exec(compile(ast.fix_missing_locations(tree), program, "exec"), namespace)
