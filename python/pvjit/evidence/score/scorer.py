"""Scores the cases of a manifest."""

import functools
import platform
from pathlib import Path
from typing import Any

from pvjit.evidence.errors import CouldNotRunError
from pvjit.evidence.score import certification, metrics, pinning
from pvjit.evidence.score.evidence import Evidence, read_evidence, verify
from pvjit.evidence.score.manifest import Case, Manifest
from pvjit.evidence.score.verdicts import VERDICTS, Judgement, obstacle, run_case
from pvjit.evidence.workers import Lost, run_jobs

IDENTITY = ("name", "dataset", "tier", "pair_id", "expected_outcome", "inject_fault", "candidate")
BASIS = (
    "selection_reason",
    "oracle_source",
    "oracle_url",
    "oracle_python_version",
    "fix_commit",
    "evidence_level",
    "saturation_risk",
    "allowed_for_optimization",
)


def judge_all(
    manifest: Manifest, cases: list[Case], timeout: float, workers: int | None
) -> list[dict[str, Any]]:
    obstacles = [obstacle(manifest, case) for case in cases]
    jobs = [
        functools.partial(run_case, manifest, case)
        for case, blocked in zip(cases, obstacles, strict=True)
        if not blocked
    ]
    results = iter(run_jobs(jobs, timeout=timeout, workers=workers, label="score"))
    rows = []
    for case, blocked in zip(cases, obstacles, strict=True):
        result = Judgement("blocked", blocked) if blocked else next(results)
        judgement = Judgement("error", result.detail) if isinstance(result, Lost) else result
        rows.append(
            {
                **{key: getattr(case, key) for key in IDENTITY},
                **judgement._asdict(),
                "evidence": "not_checked" if case.evidence_path else "none",
                "basis": {key: getattr(case, key) for key in BASIS},
            }
        )
    return rows


def is_about(evidence: Evidence, manifest: Manifest, case: Case) -> bool:
    side = evidence.sides[case.expected_outcome]
    return (
        side.file == manifest.file(case).resolve()
        and side.function in case.functions
        and (side.inject_fault, side.candidate) == (case.inject_fault, case.candidate)
    )


def check_evidence(
    manifest: Manifest,
    cases: list[Case],
    rows: list[dict[str, Any]],
    online: bool,
    workers: int | None,
) -> list[dict[str, Any]]:
    """A case whose evidence fails is an error, whatever the scan made of it."""
    reports: dict[Path, dict[str, Any]] = {}

    def problem_with(case: Case, path: Path) -> str | None:
        try:
            evidence = read_evidence(path)
        except CouldNotRunError as error:
            return str(error)
        if not is_about(evidence, manifest, case):
            return f"{path.name} is about another file, function, fault or candidate"
        if path not in reports:
            reports[path] = verify(evidence, online=online, workers=workers)
        failed = (check for check in reports[path]["checks"] if not check["passed"])
        return next((f"{check['name']}: {check['problem']}" for check in failed), None)

    for case, row in zip(cases, rows, strict=True):
        if case.evidence_path and row["verdict"] not in ("blocked", "error"):
            row["evidence"] = "verified"
            if problem := problem_with(case, manifest.folder / case.evidence_path):
                row.update(evidence="failed", verdict="error", reason=f"evidence: {problem}")
    return list(reports.values())


def score(
    manifest: Manifest,
    cases: list[Case],
    *,
    timeout: float,
    workers: int | None,
    online: bool,
    pin: bool,
) -> dict[str, Any]:
    rows = judge_all(manifest, cases, timeout, workers)
    if pin:
        pinning.pin_all(manifest, cases, rows)
    evidence = check_evidence(manifest, cases, rows, online, workers)
    counts = {verdict: sum(row["verdict"] == verdict for row in rows) for verdict in VERDICTS}
    policy = manifest.certification
    rates = metrics.measure(counts, policy.confidence_level)
    return {
        "python": platform.python_version(),
        "counts": counts,
        "confidence_level": policy.confidence_level,
        "metrics": rates,
        "certification": certification.assess(policy, cases, rows, rates),
        "cases": rows,
        "evidence": evidence,
    }
