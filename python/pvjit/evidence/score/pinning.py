"""Writes evidence files from what the scan has just found."""

import contextlib
import dataclasses
import hashlib
import json
import os
from pathlib import Path
from typing import Any

from pvjit.evidence import reports
from pvjit.evidence.scan.subject import Subject
from pvjit.evidence.score.evidence import Pin, Side, files_of
from pvjit.evidence.score.manifest import Case, Manifest, read_text


def write_evidence(path: Path, sides: dict[str, Subject], witness: Any) -> None:
    """Keeps the rest of an existing file, such as its sources and notes."""
    document: dict[str, Any] = {}
    if path.exists():
        with contextlib.suppress(ValueError, TypeError):
            document.update(json.loads(read_text(path)))

    def relative(file: Path) -> str:
        return os.path.relpath(file, path.resolve().parent)

    for outcome, subject in sides.items():
        side = Side(
            relative(subject.file), subject.function, subject.inject_fault, subject.candidate
        )
        document[outcome] = dataclasses.asdict(side)
    files = sorted({file for subject in sides.values() for file in files_of(subject)})
    contents = {relative(file): file.read_bytes() for file in files}
    document["fixtures"] = [
        dataclasses.asdict(Pin(name, hashlib.sha256(content).hexdigest(), len(content)))
        for name, content in contents.items()
    ]
    reports.write_file(path, reports.to_json(document | {"witness": witness}))


def pin_all(manifest: Manifest, cases: list[Case], rows: list[dict[str, Any]]) -> None:
    def subject(case: Case, function: str) -> Subject:
        function = function if function in case.functions else case.functions[0]
        return Subject(manifest.file(case).resolve(), function, case.inject_fault, case.candidate)

    verdicts = list(zip(cases, rows, strict=True))
    controls = {c.pair_id: c for c, row in verdicts if row["verdict"] == "correct_rejection"}
    for case, row in verdicts:
        if row["verdict"] == "hit" and case.evidence_path and case.pair_id in controls:
            name = row["finding"]["name"]
            sides = {"bug": subject(case, name), "clean": subject(controls[case.pair_id], name)}
            witness = row["finding"]["witness"]["arguments"]
            write_evidence(manifest.folder / case.evidence_path, sides, witness)
