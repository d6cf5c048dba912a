"""Reads an array's number of dimensions from how it is used, as annotations seldom give it."""

import ast
import inspect
import textwrap
from types import FunctionType


def implied(node: ast.AST, name: str) -> int:
    match node:
        case ast.Subscript(ast.Name(used), ast.Tuple(indices)) if used == name:
            new_axes = [each for each in indices if ast.unparse(each) in ("None", "np.newaxis")]
            return len(indices) - len(new_axes)
        case ast.Subscript(ast.Subscript(ast.Name(used), index)) if used == name:
            return 1 if isinstance(index, ast.Slice) else 2
        case ast.Subscript(ast.Attribute(ast.Name(used), "shape"), ast.Constant(int(axis))):
            return axis + 1 if used == name else 1
        case ast.Assign([ast.Tuple(extents)], ast.Attribute(ast.Name(used), "shape")):
            return len(extents) if used == name else 1
    return 1


def rank_of(function: FunctionType, name: str) -> int:
    try:
        tree = ast.parse(textwrap.dedent(inspect.getsource(function)))
    except (OSError, SyntaxError):
        return 1
    return max(implied(node, name) for node in ast.walk(tree))
