"""Checks an evidence file: that a bug and its control are what the manifest says they are."""

import contextlib
import dataclasses
import hashlib
import http.client
import json
import urllib.parse
import urllib.request
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from pvjit.evidence.database import values
from pvjit.evidence.errors import CouldNotRunError
from pvjit.evidence.reports import SCHEMA_VERSION
from pvjit.evidence.scan import witness
from pvjit.evidence.scan.subject import Subject
from pvjit.evidence.scan.tuning import DEFAULT_TIMEOUT
from pvjit.evidence.score.manifest import build, read_text

FETCH_SECONDS = 30
LARGEST_SOURCE = 1 << 30


@dataclasses.dataclass(frozen=True)
class Pin:
    """`location` is a path from the evidence file's folder, or a source's URL."""

    location: str
    sha256: str
    size: int

    def problem(self, content: bytes) -> str | None:
        if len(content) != self.size:
            return f"its size is not {self.size} bytes"
        actual = hashlib.sha256(content).hexdigest()
        return None if actual == self.sha256 else f"its SHA-256 is {actual}, not {self.sha256}"


@dataclasses.dataclass(frozen=True)
class Side:
    file: str
    function: str
    inject_fault: str | None = None
    candidate: str | None = None


@dataclasses.dataclass(frozen=True)
class Evidence:
    path: Path
    fixtures: list[Pin]
    sources: list[Pin]
    # By expected outcome.
    sides: dict[str, Subject]
    witness: Any


def files_of(subject: Subject) -> list[Path]:
    """With the candidate's module, if that lies beside it."""
    module = (subject.candidate or "").rpartition(":")[0]
    beside = subject.file.parent / (module.replace(".", "/") + ".py")
    return [subject.file, beside.resolve()] if module and beside.is_file() else [subject.file]


@contextlib.contextmanager
def part(name: str) -> Iterator[None]:
    try:
        yield
    except (ValueError, ImportError) as error:
        raise ValueError(f"{name}: {error}") from None


def read_pins(document: dict[str, Any], key: str) -> list[Pin]:
    with part(key):
        tables = document.get(key, [])
        if not isinstance(tables, list):
            raise ValueError("it must be a list")
        return [build(Pin, table) for table in tables]


def read_evidence(path: Path) -> Evidence:
    try:
        document = json.loads(read_text(path))
        if not isinstance(document, dict) or document.get("schema_version") != SCHEMA_VERSION:
            raise ValueError(f"not an evidence file with schema_version {SCHEMA_VERSION}")
        sides = {}
        for outcome in ("bug", "clean"):
            with part(outcome):
                side = build(Side, document.get(outcome))
            file = (path.parent / side.file).resolve()
            sides[outcome] = Subject(file, side.function, side.inject_fault, side.candidate)
        with part("witness"):
            values.decode(document.get("witness"))
        pins = read_pins(document, "fixtures"), read_pins(document, "sources")
    except (ValueError, RecursionError) as error:
        raise CouldNotRunError(f"{path}: {error}") from None
    return Evidence(path, *pins, sides, document["witness"])


def fixture_problem(folder: Path, pin: Pin) -> str | None:
    try:
        return pin.problem((folder / pin.location).read_bytes())
    except OSError as error:
        return f"cannot read it: {error.strerror}"


def source_problem(pin: Pin) -> str | None:
    try:
        # Plain http will do, since the hash is what is trusted.
        if urllib.parse.urlsplit(pin.location).scheme not in ("http", "https"):
            return "only http and https sources are fetched"
        with urllib.request.urlopen(pin.location, timeout=FETCH_SECONDS) as response:
            return pin.problem(response.read(min(max(pin.size, 0), LARGEST_SOURCE) + 1))
    except (OSError, ValueError, http.client.HTTPException) as error:
        return f"cannot fetch it: {error}"


def replay_problems(evidence: Evidence, workers: int | None) -> dict[str, str | None]:
    pairs = [(evidence.sides[outcome], evidence.witness) for outcome in ("bug", "clean")]
    bug, clean = witness.replay_all(pairs, DEFAULT_TIMEOUT, workers)
    return {
        "the bug differs from CPython": (
            None if witness.shows_difference(bug) else bug.detail or "it agrees"
        ),
        "the control agrees with CPython": None if clean.kind == "agreed" else clean.detail,
    }


def verify(evidence: Evidence, *, online: bool, workers: int | None) -> dict[str, Any]:
    folder = evidence.path.parent
    problems = {
        f"fixture {pin.location}": fixture_problem(folder, pin) for pin in evidence.fixtures
    }
    pinned = {(folder / pin.location).resolve() for pin in evidence.fixtures}
    for subject in evidence.sides.values():
        for file in set(files_of(subject)) - pinned:
            problems[f"fixture {file.name}"] = "it is replayed, but not pinned"
    # Code that is not what was pinned is not run.
    if not any(problems.values()):
        problems |= replay_problems(evidence, workers)
    if online:
        problems |= {f"source {pin.location}": source_problem(pin) for pin in evidence.sources}
    return {
        "file": str(evidence.path),
        "verified": not any(problems.values()),
        "witness_sha256": witness.sha256(evidence.witness),
        "sources_not_fetched": 0 if online else len(evidence.sources),
        "checks": [
            {"name": name, "passed": not problem, "problem": problem}
            for name, problem in problems.items()
        ],
    }
