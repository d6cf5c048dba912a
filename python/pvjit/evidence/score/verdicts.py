"""Runs the real `pvjit scan --json` on one case, and judges its report."""

import importlib.util
import json
import os
import platform
import subprocess
import sys
from pathlib import Path
from typing import Any, NamedTuple

from packaging.specifiers import SpecifierSet

from pvjit.evidence.score.manifest import Case, Manifest

VERDICTS = ("hit", "miss", "correct_rejection", "false_positive", "blocked", "error")
SCAN_OPTIONS = ("inject_fault", "candidate", "calls", "seed", "examples", "time_limit")


class Judgement(NamedTuple):
    verdict: str
    reason: str | None = None
    finding: dict[str, Any] | None = None


def obstacle(manifest: Manifest, case: Case) -> str | None:
    running = platform.python_version().rstrip("+")
    wanted = f"=={case.python_version}.*" if case.python_version else case.requires_python
    if wanted and not SpecifierSet(wanted).contains(running, prereleases=True):
        return f"it needs Python {case.python_version or wanted}, and this is {running}"
    # Unlike Path's methods, os.path's return False for a name that is too long.
    if not os.path.isdir(manifest.workspace(case)):  # noqa: PTH112
        return f"there is no workspace {case.workspace}"
    if not os.path.isfile(manifest.file(case)):  # noqa: PTH113
        return f"the workspace {case.workspace} has no {case.relative_file}"
    for name in case.requires_modules:
        if not importlib.util.find_spec(name.partition(".")[0] or name.replace(".", "_")):
            return f"{name} is not installed"
    return None


def shortfall(case: Case, finding: dict[str, Any]) -> str | None:
    """Why this is not the bug that the case is about."""
    name = finding["name"]
    if not finding["confirmed"]:
        return f"{name}: {finding['status']}, with no difference in a fresh process"
    if case.expected_targets and name not in map(case.function, case.expected_targets):
        return f"the difference is in {name}, which is not an expected target"
    if case.expected_files and case.relative_file not in map(Path, case.expected_files):
        return f"the difference is in {case.relative_file}, which is not an expected file"
    if case.expected_error_type not in (None, finding["error_type"]):
        return f"the error is {finding['error_type']}, not {case.expected_error_type}"
    if (case.expected_error_message or "") not in (finding["error_message"] or ""):
        return f"the message {finding['error_message']!r} lacks {case.expected_error_message!r}"
    if case.expected_witness_sha256 not in (None, finding["witness"]["sha256"]):
        return f"the witness is another, with SHA-256 {finding['witness']['sha256']}"
    return None


def judge(case: Case, report: dict[str, Any]) -> Judgement:
    rows = report["functions"]
    findings = [row for row in rows if row["name"] in report["failing"]]
    unchecked = [
        f"{row['name']}: {row['reason'] or row['status']}"
        for row in rows
        if row["status"] != "agreed"
    ]
    if case.expected_outcome == "clean":
        if findings:
            return Judgement("false_positive", findings[0]["reason"], findings[0])
        # A scan that compared no inputs gets no credit for finding no difference.
        return Judgement("error", unchecked[0]) if unchecked else Judgement("correct_rejection")
    for finding in findings:
        if not shortfall(case, finding):
            return Judgement("hit", finding["reason"], finding)
    if findings:
        return Judgement("miss", shortfall(case, findings[0]), findings[0])
    return Judgement("miss", (*unchecked, f"no difference on {report['inputs']} inputs")[0])


def run_case(manifest: Manifest, case: Case) -> Judgement:
    command = [sys.executable, "-m", "pvjit", "scan", "--json", "--workers=1", "--out", os.devnull]
    command += [f"--function={name}" for name in case.functions]
    for key in SCAN_OPTIONS:
        if (value := getattr(case, key)) is not None:
            command.append(f"--{key.replace('_', '-')}={value}")
    command.append(str(manifest.file(case)))
    done = subprocess.run(
        command,
        cwd=manifest.workspace(case),
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
        errors="replace",
    )
    try:
        report = json.loads(done.stdout)
    except ValueError:
        lines = done.stderr.strip().splitlines() or [f"the scan's exit was {done.returncode}"]
        return Judgement("error", lines[-1].removeprefix("pvjit: "))
    return judge(case, report)
