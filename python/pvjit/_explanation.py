"""What `explain` returns."""

import json
from typing import Any, TypedDict


class Note(TypedDict):
    line: int
    label: str
    text: str


class Annotated(TypedDict):
    name: str
    file: str
    first_line: int
    lines: list[int]
    notes: list[Note]


class Explanation(str):
    """The text, which a notebook shows as shaded source."""

    record: dict[str, Any]
    functions: list[Annotated]

    def _repr_html_(self) -> str:
        from pvjit.pages import markup, source

        return markup.fragment(source.STYLE, source.section(self))

    def _repr_pretty_(self, printer: Any, _cycle: bool) -> None:
        printer.text(str(self))


def explanation(text: str, record: dict[str, Any], annotations: str) -> Explanation:
    made = Explanation(text)
    made.record, made.functions = record, json.loads(annotations or "[]")
    return made
