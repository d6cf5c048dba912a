"""Writes a scan's findings as a pytest file."""

import json
import os
import re
from pathlib import Path
from typing import Any

FIRST_LINE = '"""Differences that `pvjit scan` found. Each test fails while its own is there."""'
HEADER = f"""{FIRST_LINE}

from pathlib import Path

from pvjit.evidence.scan.subject import Subject
from pvjit.evidence.scan.witness import problem

HERE = Path(__file__).resolve().parent"""

# Every field but the label is a repr, so that no name or value can become code.
TEST = """def test_{label}():
    call = {call!r}
    subject = Subject(
        HERE / {file!r},
        {function!r},
        inject_fault={inject_fault!r},
        candidate={candidate!r},
    )
    witness = {witness!r}
    found = problem(subject, witness, timeout={timeout!r})
    assert found is None, f"{{call}}: {{found}}\""""


def may_replace(path: Path) -> bool:
    """Only an earlier scan's tests, and never the user's own."""
    try:
        return not path.exists() or path.read_bytes().startswith(FIRST_LINE.encode())
    except OSError:
        return False


def source(report: dict[str, Any], path: Path) -> str | None:
    tests = [
        TEST.format(
            label=f"{index}_{re.sub('[^A-Za-z0-9]', '_', row['name'])}",
            call=f"{row['name']}({row['witness']['text']})",
            file=os.path.relpath(Path(report["file"]).resolve(), path.resolve().parent),
            function=row["name"],
            inject_fault=report["inject_fault"],
            candidate=report["candidate"],
            witness=json.dumps(row["witness"]["arguments"]),
            timeout=report["timeout"],
        )
        for index, row in enumerate((row for row in report["functions"] if row["confirmed"]), 1)
    ]
    return "\n\n\n".join([HEADER, *tests]) if tests else None
