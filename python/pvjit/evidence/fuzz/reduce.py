"""Makes a failing program small, and finds the function and the pass that it needs."""

import ast
import copy
import dataclasses
import functools
import time
import warnings
from collections.abc import Iterator, Sequence

from pvjit import _native
from pvjit.evidence.fuzz import tuning
from pvjit.evidence.fuzz.differential import Outcome, Settings, interpret, try_program
from pvjit.evidence.workers import Lost, run_job

Definition = ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef


def try_edited(source: str, settings: Settings) -> Outcome:
    """Runs a reduced program. One that does not load, or whose result varies between runs, does not
    count as failing."""
    try:
        with warnings.catch_warnings(action="ignore"):
            first, second = interpret(source) or [], interpret(source) or []
    except Exception:
        return Outcome()
    for one, other in zip(first, second, strict=False):
        if _native.compare(one[0], other[0])["difference"]:
            return Outcome()
    return try_program(source, settings)


def difference(source: str, settings: Settings) -> str | None:
    """In a worker, since the failure may be a crash."""
    outcome = run_job(
        functools.partial(try_edited, source, settings), timeout=tuning.SECONDS_PER_TRY
    )
    return f"{outcome.kind}: {outcome.detail}" if isinstance(outcome, Lost) else outcome.difference


def replacements(node: ast.AST) -> Iterator[Sequence[ast.AST]]:
    if isinstance(node, ast.stmt):
        yield []
        if not isinstance(node, Definition):
            yield from (body for field in ("body", "orelse") if (body := getattr(node, field, [])))
    elif isinstance(node, ast.expr):
        yield from ([child] for child in ast.iter_child_nodes(node) if isinstance(child, ast.expr))


class Replace(ast.NodeTransformer):
    def __init__(self, old: ast.AST, new: Sequence[ast.AST]) -> None:
        self.old, self.new = old, new

    def visit(self, node: ast.AST) -> object:
        if node is not self.old:
            return self.generic_visit(node)
        return self.new if isinstance(node, ast.stmt) else self.new[0]


def editable(tree: ast.Module) -> list[ast.AST]:
    """Larger parts first. The harness needs `inputs` and `subject` themselves."""
    functions = [f for f in tree.body if isinstance(f, Definition) and f.name != "inputs"]
    return [
        node
        for f in reversed(functions)
        for node in ast.walk(f)
        if node is not f or f.name != "subject"
    ]


def smaller_versions(source: str, position: int) -> Iterator[str]:
    tree = ast.parse(source)
    for choice, _ in enumerate(replacements(editable(tree)[position])):
        edited = copy.deepcopy(tree)
        node = editable(edited)[position]
        Replace(node, list(replacements(node))[choice]).visit(edited)
        try:
            text = ast.unparse(edited) + "\n"
            compile(text, "<fuzzed>", "exec")
        except (SyntaxError, ValueError):
            continue
        yield text


def shrink(source: str, settings: Settings, seconds: float) -> str:
    deadline, position, before = time.monotonic() + seconds, 0, source
    while time.monotonic() < deadline:
        if position >= len(editable(ast.parse(source))):
            if source == before:
                break
            position, before = 0, source
        failing = (
            text for text in smaller_versions(source, position) if difference(text, settings)
        )
        if smaller := next(failing, None):
            source = smaller
        else:
            position += 1
    return source


def bisect(source: str, settings: Settings) -> dict[str, list[str]]:
    """Finds the passes and functions that the failure needs. If it needs none, the fault is in
    the entry function's translation or lowering, or in the runtime."""
    names = [f.name for f in ast.parse(source).body if isinstance(f, ast.FunctionDef)]
    suspects = {
        "functions": [name for name in names if name not in ("subject", "inputs")],
        "passes": _native.build_info()["passes"],
    }
    needed: dict[str, list[str]] = {}
    for kind, candidates in suspects.items():
        field = f"skipped_{kind}"
        for name in candidates:
            changes: dict[str, object] = {field: (*getattr(settings, field), name)}
            without = dataclasses.replace(settings, **changes)  # type: ignore[arg-type]
            settings = without if difference(source, without) else settings
        needed[kind] = [name for name in candidates if name not in getattr(settings, field)]
    return needed
