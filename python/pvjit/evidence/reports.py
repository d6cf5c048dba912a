"""Writes reports and evidence files as versioned JSON."""

import json
from pathlib import Path
from typing import Any

from pvjit.evidence.errors import CouldNotRunError

SCHEMA_VERSION = 1


class Json(str):
    """Text for programs, which is never coloured."""


def to_json(report: dict[str, Any]) -> Json:
    return Json(json.dumps({"schema_version": SCHEMA_VERSION, **report}, indent=2, allow_nan=False))


def write_file(path: Path, text: str) -> None:
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text + "\n", encoding="utf-8", errors="backslashreplace")
    except OSError as error:
        raise CouldNotRunError(f"cannot write {path}: {error.strerror}") from None
