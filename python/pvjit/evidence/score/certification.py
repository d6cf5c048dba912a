"""Holds a score against the manifest's own thresholds."""

import collections
import dataclasses
from collections.abc import Iterator
from typing import Any

from pvjit.evidence.score.manifest import Case, Certification

Rows = list[dict[str, Any]]


def case_failures(case: Case, row: dict[str, Any]) -> Iterator[str]:
    if row["verdict"] in ("blocked", "error"):
        yield f"its verdict is {row['verdict']}"
    elif row["evidence"] != "verified":
        yield "it has no verified evidence"
    if case.fix_commit or "upstream" in (case.oracle_source or "").lower():
        url = case.oracle_url or ""
        if not (case.fix_commit and url.startswith("https://") and case.fix_commit in url):
            yield "an upstream fix needs an https oracle_url that contains its fix_commit"


def failures(
    policy: Certification, cases: list[Case], rows: Rows, metrics: dict[str, Any]
) -> Iterator[str]:
    sides = collections.defaultdict(set)
    for case, row in zip(cases, rows, strict=True):
        sides[case.pair_id].add(case.expected_outcome)
        yield from (f"case {case.name!r}: {failure}" for failure in case_failures(case, row))
    for pair, outcomes in sides.items():
        if len(outcomes) < 2:
            yield f"pair {pair!r} needs both a bug and a control"
    for kind, rate in (("positive", "recall"), ("negative", "specificity")):
        count, least = metrics[rate]["trials"], getattr(policy, f"min_{kind}_cases")
        if count < least:
            yield f"{count} {kind} cases were scored, and min_{kind}_cases is {least}"
    for name, metric in metrics.items():
        value, bound = metric["value"] or 0, metric["lower_bound"] or 0
        if value < (least := getattr(policy, f"min_{name}")):
            yield f"{name} is {value:.4f}, and min_{name} is {least}"
        if bound < (least := policy.min_confidence_bound):
            yield f"the lower bound of {name} is {bound:.4f}, and min_confidence_bound is {least}"


def assess(
    policy: Certification, cases: list[Case], rows: Rows, metrics: dict[str, Any]
) -> dict[str, Any]:
    found = list(failures(policy, cases, rows, metrics)) if policy.enabled else []
    return {
        **dataclasses.asdict(policy),
        "assurance": "self-attested",
        "passed": not found if policy.enabled else None,
        "failures": found,
    }
