"""The page of `pvjit run --report`."""

import json
from typing import Any

from pvjit._explanation import explanation
from pvjit.pages import markup, source
from pvjit.pages.markup import tag

# The last is code that a library has generated, as for a named tuple.
LIBRARY_FOLDERS = ("/site-packages/", "/dist-packages/", "/lib/python3.", "<frozen ", "<string>")


def page(report: dict[str, Any], notes: list[str]) -> str:
    """`notes` has the JSON of each function's notes. Libraries' functions are only counted."""
    content = []
    others = 0
    for record, own in zip(report["functions"], notes, strict=True):
        if any(folder in record["file"] for folder in LIBRARY_FOLDERS):
            others += 1
        elif record["tier"] == "optimised" and json.loads(own):
            content.append(source.section(explanation(record["details"], record, own)))
        else:
            why = record["not_optimised"] or "it has not run for long enough to be optimised"
            place = f"{record['file']}, line {record['line']}"
            text = f"It runs in the baseline: {why}."
            title = tag("h2", record["name"], " ", tag("small", place))
            content.append(tag("section", title, tag("p", text)))
    if not report["complete"]:
        content.append(tag("p", "The program did not come to an ordinary end."))
    elif others or not content:
        content.append(tag("p", f"Functions of libraries that were compiled: {others}."))
    return markup.page(str(report["file"] or report["module"]), source.STYLE, *content)
