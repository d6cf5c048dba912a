"""The words of `explain`: what is slow on a line, and what a user can do about it."""

import ast
import builtins
import inspect
import itertools
import linecache
import sys
from types import BuiltinFunctionType, CodeType, FunctionType, ModuleType
from typing import Any

from pvjit import _native

Words = tuple[str, str]

# The first whose key starts a note's text applies.
HINTS = {
    "an integer outgrew": "If the value is meant to wrap, mask it with & or reduce it with %.",
    "an operand that only": "Keep infinities, empty arrays and values on which NumPy warns away "
    "from this line.",
    "an unexpected type": "Give this value one type on every path.",
    "a class, an index": "A few such exits are normal while it warms up. Many mean that the "
    "line's types keep changing.",
    "an index out of range": "Test the index instead of catching the error.",
    "a global, callee": "Pass what changes during the call as an argument.",
    "deep recursion": "Turn the recursion into a loop with a stack.",
    "no lanes: it makes or uses": "Vectors and threads are for loops that only read and write "
    "elements, and make no arrays or objects.",
    "no threads: it carries": "Write each iteration's result to its own element, and combine "
    "them afterwards.",
    "it spent much of its time": "Move its arithmetic into a function that calls no library.",
    "too much of it calls": "Move its arithmetic into a function that calls no library.",
    "it would take too long": "Decorate the callee in which the time goes.",
}
HOIST = "Call it once, on whole arrays and outside the loop, if you can."
LIBRARIES = {"numpy": "NumPy", "scipy": "SciPy"}
MISSING = object()
LONGEST_QUOTE = 48


def on_note(label: str, text: str) -> str:
    if label == "not compiled":
        return "Move this into a function of its own, outside the hot loop."
    return next((hint for start, hint in HINTS.items() if text.startswith(start)), "")


def find_namespace(address: int, function: FunctionType | None) -> dict[str, Any]:
    modules = (each for each in list(sys.modules.values()) if type(each) is ModuleType)
    candidates = [function.__globals__] if function else []
    return next((each for each in [*candidates, *map(vars, modules)] if id(each) == address), {})


def expression_at(code: CodeType, offset: int) -> ast.AST | None:
    """The node that an instruction is part of, if the source can be found."""
    line, end_line, column, end_column = next(
        itertools.islice(code.co_positions(), offset // 2, None)
    )
    lines = linecache.getlines(code.co_filename)
    if line is None or column is None or not lines:
        return None
    nodes = ast.walk(parse(code.co_filename, lines))
    # A method's call is placed from its name on, so only the end is sure to agree.
    ending = [
        each
        for each in nodes
        if isinstance(each, ast.expr | ast.AugAssign)
        and (each.end_lineno, each.end_col_offset) == (end_line, end_column)
        and (each.lineno, each.col_offset) <= (line, column)
    ]
    return ending[-1] if ending else None


last_parsed: tuple[list[str], ast.AST] = [], ast.Module([], [])


def parse(file: str, lines: list[str]) -> ast.AST:
    global last_parsed
    if last_parsed[0] is not lines:
        last_parsed = lines, ast.parse("".join(lines), file)
    return last_parsed[1]


def quote(node: ast.AST) -> str:
    text = ast.unparse(node)
    return f"`{text[: LONGEST_QUOTE - 3]}...`" if len(text) > LONGEST_QUOTE else f"`{text}`"


def resolve(node: ast.AST, code: CodeType, namespace: dict[str, Any]) -> Any:
    """What a dotted name stands for, without running any code."""
    if isinstance(node, ast.Attribute):
        owner = resolve(node.value, code, namespace)
        return MISSING if owner is MISSING else inspect.getattr_static(owner, node.attr, MISSING)
    variables = (*code.co_varnames, *code.co_cellvars, *code.co_freevars)
    if not isinstance(node, ast.Name) or node.id in variables:
        return MISSING
    return namespace.get(node.id, vars(builtins).get(node.id, MISSING))


def package_of(node: ast.AST, code: CodeType, namespace: dict[str, Any]) -> str:
    callee = resolve(node, code, namespace)
    owner = resolve(node.value, code, namespace) if isinstance(node, ast.Attribute) else None
    if type(owner) is ModuleType:
        module = owner.__name__
    elif isinstance(callee, FunctionType | BuiltinFunctionType | type):
        module = callee.__module__ or type(getattr(callee, "__self__", None)).__module__
    else:
        module = type(callee).__module__
    return str(module).partition(".")[0]


def on_call(
    node: ast.expr,
    code: CodeType,
    namespace: dict[str, Any],
    in_loop: bool,
    compiled: list[CodeType],
) -> Words:
    name, callee = quote(node), resolve(node, code, namespace)
    maker = resolve(node.func, code, namespace) if isinstance(node, ast.Call) else type(callee)
    if maker is getattr(sys.modules.get("numpy"), "vectorize", None):
        hint = "That is native for contiguous real arrays, if it only computes one type of number."
        return f"{name} calls a function for each element", hint
    if callee is MISSING:
        return f"{name} is called through Python", ""
    if type(callee).__module__.startswith("numba."):
        hint = "Remove its decorator, or import that from pvjit.numba, and it is inlined."
        return f"{name} is a Numba function", hint
    package = package_of(node, code, namespace)
    if isinstance(callee, FunctionType | type) and package == package_named(namespace):
        return on_own_call(name, callee, in_loop, compiled)
    if package == "builtins":
        return f"{name} runs in CPython", ""
    text = f"{name} runs in {LIBRARIES.get(package, package)}"
    if package == "numpy" and has_native_form(callee):
        return f"{text} for these arguments", "The manual's NumPy page says which are native."
    return text, HOIST if in_loop and package in LIBRARIES else ""


def on_own_call(name: str, callee: Any, in_loop: bool, compiled: list[CodeType]) -> Words:
    if in_loop:
        hint = "It is inlined once it is hot, unless it is large or its arguments keep changing."
        return f"{name} is called, not inlined", hint
    # One call costs nothing, and a callee that is compiled has notes of its own.
    if isinstance(callee, type) or hasattr(callee, "py_func") or callee.__code__ in compiled:
        return "", ""
    return f"{name} has not been optimised", "Decorate it too: its own explain() says what is slow."


def package_named(namespace: dict[str, Any]) -> str:
    return str(namespace.get("__name__")).partition(".")[0]


def has_native_form(callee: Any) -> bool:
    name = getattr(callee, "__name__", "")
    names = (f"numpy.{name}", f"numpy.linalg.{name}")
    return type(callee).__name__ == "ufunc" or any(
        each in _native.build_info()["builtins"] for each in names
    )


def operands_of(node: ast.AST, is_store: bool) -> list[ast.AST | None]:
    """In the order in which they are on the stack."""
    match node:
        case ast.BinOp(left, _, right) | ast.Compare(left, _, [right]):
            return [left, right]
        case ast.AugAssign(target, _, value):
            return [target, value]
        case ast.Subscript(value, index):
            return [None, value, index] if is_store else [value, index]
        case ast.Attribute(value) | ast.UnaryOp(_, value):
            return [None, value] if is_store else [value]
    return [node]


def cure_for(description: str) -> str:
    if description.startswith("an array of"):
        return "Convert it once with astype, to a dtype such as float64, float32 or int64."
    if description.startswith("an array that"):
        return "Convert it once to a plain, aligned array with at least one axis."
    if description.endswith(("Series", "DataFrame")):
        return "Take .to_numpy() once, before the loop, and work on that."
    if description == "of many classes":
        return "Keep this value to four classes at most."
    if description == "of class int":
        return "Keep integers within 128 bits, with & or %."
    return ""


def on_operation(
    operation: str,
    code: CodeType,
    namespace: dict[str, Any],
    offset: int,
    inputs: list[str],
    in_loop: bool,
    compiled: list[CodeType],
) -> Words:
    """`inputs` describes those operands that had no native form. No text means no note."""
    node = expression_at(code, offset)
    if node is None:
        return f"{operation} on objects", ""
    if operation.startswith("Call") and isinstance(node, ast.Call):
        return on_call(node.func, code, namespace, in_loop, compiled)
    if operation == "GetGlobal":
        hint = "It has changed since it was first read. Pass it as an argument."
        return f"{quote(node)} is looked up each time", hint if in_loop else ""
    if isinstance(node, ast.Tuple | ast.List) and isinstance(node.ctx, ast.Store):
        return f"{quote(node)} is unpacked by CPython", ""
    text = f"{quote(node)} goes through CPython"
    operands = operands_of(node, operation.startswith("Set"))
    if len(operands) == len(inputs):
        for operand, description in zip(operands, inputs, strict=True):
            if operand and description:
                return f"{text}: {quote(operand)} is {description}", cure_for(description)
    return text, ""
