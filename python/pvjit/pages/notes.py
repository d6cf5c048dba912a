"""What the compiler noted about each line, which the pages show."""

from typing import Any, NotRequired, TypedDict


class Note(TypedDict):
    line: int
    label: str
    text: str
    hint: str
    # Only for those that the explanation leads with.
    rank: NotRequired[int]
    summary: NotRequired[str]


class Annotated(TypedDict):
    name: str
    file: str
    first_line: int
    lines: list[int]
    notes: list[Note]


class AnnotatedText(str):
    """The text of an explanation, with the record and the notes that it was written from."""

    record: dict[str, Any]
    functions: list[Annotated]
