"""The modules and subpackages of pvjit import each other without a cycle."""

import ast
import graphlib
from collections.abc import Callable, Iterator
from pathlib import Path

import pytest
from support import ROOT


def imported_names(path: Path, package: tuple[str, ...]) -> Iterator[str]:
    """What a file imports anywhere, even in a function or under TYPE_CHECKING, by full name."""
    for node in ast.walk(ast.parse(path.read_text())):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            base = package[: len(package) - node.level + 1] if node.level else ()
            for alias in node.names:
                yield ".".join(filter(None, (*base, node.module, alias.name)))


def import_graph(root: Path) -> dict[str, set[str]]:
    """For each module under `root`, the modules there that it imports."""
    names: dict[str, set[str]] = {}
    for path in [*root.rglob("*.py"), *root.rglob("*.pyi")]:
        relative = path.relative_to(root)
        module = ".".join(relative.with_suffix("").parts).removesuffix(".__init__")
        names.setdefault(module, set()).update(imported_names(path, relative.parent.parts))
    # In `from a import b`, b is either a module or an attribute of a.
    return {
        module: {name if name in names else name.rpartition(".")[0] for name in imported}
        & names.keys()
        for module, imported in names.items()
    }


def between_siblings(graph: dict[str, set[str]]) -> dict[str, set[str]]:
    """Counts an import of `a.c.y` by `a.b.x` as one of `a.c` by `a.b`."""
    siblings: dict[str, set[str]] = {}
    for module, imported in graph.items():
        for name in imported:
            ours, theirs = module.split("."), name.split(".")
            depth = 1
            while ours[:depth] == theirs[:depth] and depth <= len(ours):
                depth += 1
            siblings.setdefault(".".join(ours[:depth]), set()).add(".".join(theirs[:depth]))
    return siblings


def find_cycle(graph: dict[str, set[str]]) -> list[str]:
    try:
        graphlib.TopologicalSorter(graph).prepare()
    except graphlib.CycleError as error:
        return error.args[1][::-1]
    return []


def cycle_in(root: Path) -> list[str]:
    graph = import_graph(root)
    return find_cycle(graph) or find_cycle(between_siblings(graph))


def test_there_is_no_import_cycle() -> None:
    assert "pvjit._native" in import_graph(ROOT / "python")["pvjit"]
    assert cycle_in(ROOT / "python") == []


@pytest.mark.parametrize(
    ("source", "cycle"),
    [
        ("import os", set()),
        ("import p.a.x", {"p.a.x", "p.b.x"}),
        ("def f():\n    from p.a import x", {"p.a.x", "p.b.x"}),
        ("if TYPE_CHECKING:\n    from ..a.x import Name", {"p.a.x", "p.b.x"}),
        ("from p.a import leaf", {"p.a", "p.b"}),
    ],
    ids=["none", "plain", "in a function", "relative, for types", "between packages"],
)
def test_a_cycle_is_found(
    write: Callable[[str, str], Path], tmp_path: Path, source: str, cycle: set[str]
) -> None:
    write("from p.b import x", "p/a/x.py")
    write("", "p/a/leaf.py")
    write(source, "p/b/x.py")
    assert set(cycle_in(tmp_path)) == cycle
