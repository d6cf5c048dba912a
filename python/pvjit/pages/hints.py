"""What a user can do about a note on a line."""

from pvjit.pages.notes import Note

# The first whose key starts a note's text applies.
HINTS = {
    "Call": "The callee was not inlined. C functions never are, and Python ones only once hot.",
    "GetAttr": "Attributes become direct once the line is hot, if it meets at most four classes "
    "and they have no __getattr__ hook.",
    "SetAttr": "Stores become direct once the line is hot, unless the class has __setattr__.",
    "GetItem": "Subscripts are direct for arrays with integers or slices, and once hot for the "
    "builtin containers. Masks and index arrays call NumPy.",
    "SetItem": "Stores are direct for arrays with integers or slices, and once hot for lists "
    "and dicts.",
    "GetGlobal": "This global changes, so it is looked up each time. Pass it as an argument.",
    "Binary": "An operand is not a native number here. Give each variable one type, and keep "
    "integers within 128 bits.",
    "InPlace": "An operand is not a native number here. Give the variable one type.",
    "Compare": "Only numbers, strings and a class's own operators are compared natively.",
    "Step": "CPython runs this statement. Move it out of the loop.",
    "an integer outgrew": "If the value is meant to wrap, mask it with & or reduce it with %.",
    "an operand that only": "It is a value such as an infinity, or one on which NumPy warns.",
    "an unexpected type": "Give this value one type on every path.",
    "a class, an index": "A few such exits are normal while it warms up. Many mean that the "
    "line's types keep changing.",
    "an index out of range": "Test the index instead of catching the error.",
    "a global, callee": "Pass what changes during the call as an argument.",
    "deep recursion": "Turn the recursion into a loop with a stack.",
    "no lanes: it makes or uses": "Keep the data in NumPy arrays to get vectors and threads.",
    "no threads: it carries": "Write each iteration's result to its own element, and combine "
    "them afterwards.",
}
NOT_COMPILED = "Move this into a function of its own, outside the hot loop."


def hint_for(note: Note) -> str | None:
    if not note["label"]:
        return None
    if note["label"] == "not compiled":
        return NOT_COMPILED
    return next((hint for start, hint in HINTS.items() if note["text"].startswith(start)), None)
