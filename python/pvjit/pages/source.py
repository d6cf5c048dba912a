"""A function's source, shaded by how each line runs."""

import linecache
from xml.etree.ElementTree import Element

from pvjit.pages.markup import tag
from pvjit.pages.notes import Annotated, AnnotatedText, Note

STYLE = """
.pvjit table { border-collapse: collapse; width: 100%; table-layout: fixed; margin: 0; }
.pvjit td { padding: 0 0.5em; vertical-align: top; text-align: left; overflow-wrap: anywhere; }
.pvjit td.number { width: 3em; text-align: right; color: #57606a; }
.pvjit td.form { width: 5.5em; font-size: 0.8em; line-height: 1.8; color: #57606a; }
.pvjit td.code { font: 13px/1.7 ui-monospace, monospace; white-space: pre-wrap; width: 52%; }
.pvjit td.notes { font-size: 0.85em; line-height: 1.7; }
.pvjit .type { color: #57606a; }
.pvjit .hint { color: #0a4fa0; font-style: italic; }
.pvjit .key span { padding: 0.1em 0.5em; margin-right: 0.5em; display: inline-block; }
.pvjit .native, .pvjit tr.native td { background: #e3f5e6; }
.pvjit .generic, .pvjit tr.generic td { background: #fff3c9; }
.pvjit .exited, .pvjit tr.exited td { background: #ffdfdc; }
.pvjit tr.CPython td { background: #eceff2; }
.pvjit pre { white-space: pre-wrap; overflow-wrap: anywhere; }
"""
FORMS = {
    "native": "machine code",
    "generic": "calls CPython's C API",
    "exited": "left native code",
}


def form_of(notes: list[Note]) -> str:
    labels = {note["label"].partition(" ")[0] for note in notes}
    if labels & {"exited", "not"}:
        return "exited"
    return "generic" if labels & {"stayed", "left"} else "native"


def notes_cell(notes: list[Note]) -> Element:
    types = ", ".join(note["text"] for note in notes if not note["label"])
    hints = dict.fromkeys(note["hint"] for note in notes if note["hint"])
    return tag(
        "td",
        tag("div", types, class_="type"),
        *(tag("div", f"{note['label']}: {note['text']}") for note in notes if note["label"]),
        *(tag("div", hint, class_="hint") for hint in hints),
        class_="notes",
    )


def listing(function: Annotated, *, is_compiled: bool) -> Element:
    table = tag("table")
    numbers = [function["first_line"], *function["lines"]]
    for number in range(function["first_line"], max(numbers) + 1):
        notes = [note for note in function["notes"] if note["line"] == number]
        form = "" if number not in numbers else form_of(notes) if is_compiled else "CPython"
        code = linecache.getline(function["file"], number).rstrip()
        cells = [("number", str(number)), ("form", form), ("code", code)]
        table.append(
            tag(
                "tr",
                *(tag("td", text, class_=kind) for kind, text in cells),
                notes_cell(notes),
                class_=form,
            )
        )
    return tag("div", tag("h3", function["name"], " ", tag("small", function["file"])), table)


def costs(explanation: AnnotatedText) -> list[Element]:
    notes = [note for each in explanation.functions for note in each["notes"] if "rank" in note]
    items = [
        tag("li", note["summary"], tag("div", note["hint"], class_="hint"))
        for note in sorted(notes, key=lambda note: note["rank"])
    ]
    return [tag("h3", "What is slow, most costly first"), tag("ol", *items)] if items else []


def section(explanation: AnnotatedText, advice: str = "") -> Element:
    record = explanation.record
    is_compiled = record["status"] != "COMPATIBILITY_EXECUTED"
    summary = f"{record['status']}. Oracle: {record['cpython_oracle_status']}."
    if reason := record["reason"] or record["compile_fallback_reason"]:
        summary += f" ({reason})"
    key = (tag("span", f"{form}: {meaning}", class_=form) for form, meaning in FORMS.items())
    return tag(
        "section",
        tag("h2", record["name"]),
        tag("p", summary),
        tag("p", advice, class_="hint"),
        *costs(explanation),
        tag("p", *key, class_="key"),
        *(listing(function, is_compiled=is_compiled) for function in explanation.functions),
        tag("details", tag("summary", "As text, with the guards"), tag("pre", str(explanation))),
    )
