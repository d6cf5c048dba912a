"""What `explain` returns."""

import json
from typing import Any

from pvjit.pages.notes import AnnotatedText


class Explanation(AnnotatedText):
    """The text, which a notebook shows as shaded source."""

    def _repr_html_(self) -> str:
        # Imported late, so that only notebooks pay for loading the XML library.
        from pvjit.pages import markup, source

        return markup.fragment(source.STYLE, source.section(self))

    def _repr_pretty_(self, printer: Any, _cycle: bool) -> None:
        printer.text(str(self))


def explanation(text: str, record: dict[str, Any], annotations: str) -> Explanation:
    made = Explanation(text)
    made.record, made.functions = record, json.loads(annotations or "[]")
    return made
