"""Reads and checks a bug manifest. docs/score.md has the format."""

import dataclasses
import math
import re
import tomllib
import typing
from pathlib import Path
from typing import Any, TypeVar

from packaging.specifiers import InvalidSpecifier, SpecifierSet

from pvjit import _native
from pvjit.evidence.errors import CouldNotRunError

T = TypeVar("T")

VERSION = r"\d+\.\d+(\.\d+)?"
PATTERNS = {
    "expected_outcome": ("bug|clean", '"bug" or "clean"'),
    "python_version": (VERSION, "a version such as 3.12 or 3.12.4"),
    "oracle_python_version": (VERSION, "a version such as 3.12 or 3.12.4"),
    "expected_witness_sha256": ("[0-9a-f]{64}", "64 lower-case hex digits"),
    "fix_commit": ("[0-9a-f]{7,64}", "a commit's hash"),
    "candidate": (".+:.+", "MODULE:NAME"),
}
TYPE_NAMES: dict[Any, str] = {
    str: "a string that is not empty",
    bool: "true or false",
    int: "a whole number",
    float: "a number",
    list[str]: "a list of strings",
}


@dataclasses.dataclass(frozen=True)
class Case:
    name: str
    dataset: str
    tier: str
    workspace: str
    module: str
    targets: list[str]
    expected_outcome: str
    pair_id: str
    expected_targets: list[str] = dataclasses.field(default_factory=list)
    expected_files: list[str] = dataclasses.field(default_factory=list)
    inject_fault: str | None = None
    candidate: str | None = None
    evidence_path: str | None = None
    expected_error_type: str | None = None
    expected_error_message: str | None = None
    expected_witness_sha256: str | None = None
    requires_python: str | None = None
    python_version: str | None = None
    oracle_python_version: str | None = None
    requires_modules: list[str] = dataclasses.field(default_factory=list)
    selection_reason: str | None = None
    oracle_source: str | None = None
    oracle_url: str | None = None
    fix_commit: str | None = None
    evidence_level: str | None = None
    saturation_risk: str | None = None
    allowed_for_optimization: bool = False
    calls: str | None = None
    seed: int | None = None
    examples: int | None = None
    time_limit: float | None = None

    @property
    def relative_file(self) -> Path:
        is_path = self.module.endswith(".py")
        return Path(self.module if is_path else self.module.replace(".", "/") + ".py")

    def function(self, target: str) -> str:
        """A target may be written with its module."""
        return target.rpartition(":")[2].removeprefix(f"{self.module}.")

    @property
    def functions(self) -> list[str]:
        return [self.function(target) for target in self.targets]


@dataclasses.dataclass(frozen=True)
class Certification:
    enabled: bool = False
    confidence_level: float = 0.95
    min_positive_cases: int = 1
    min_negative_cases: int = 1
    min_recall: float = 1.0
    min_precision: float = 1.0
    min_specificity: float = 1.0
    min_confidence_bound: float = 0.0


@dataclasses.dataclass(frozen=True)
class Manifest:
    folder: Path
    cases: list[Case]
    certification: Certification

    def workspace(self, case: Case) -> Path:
        return (self.folder / case.workspace).resolve()

    def file(self, case: Case) -> Path:
        return self.workspace(case) / case.relative_file


def read_text(path: Path) -> str:
    try:
        return path.read_text(encoding="utf-8-sig")
    except OSError as error:
        raise CouldNotRunError(f"cannot read {path}: {error.strerror}") from None
    except UnicodeDecodeError:
        raise CouldNotRunError(f"cannot read {path}: it is not UTF-8") from None


def fits(value: Any, kind: Any) -> bool:
    if kind == list[str]:
        return type(value) is list and all(fits(each, str) for each in value)
    if kind is str:
        return type(value) is str and bool(value) and "\0" not in value
    return type(value) is kind or (kind is float and type(value) is int)


def build(record: type[T], table: Any) -> T:
    """Raises ValueError. An unknown key is an error, since a misspelt check would check nothing."""
    if not isinstance(table, dict):
        raise ValueError("it must be a table")
    fields = {each.name: each for each in dataclasses.fields(typing.cast(Any, record))}
    for key, value in table.items():
        if key not in fields:
            raise ValueError(f"unknown key {key!r}")
        kind = fields[key].type
        kind = kind if kind in TYPE_NAMES else typing.get_args(kind)[0]
        if not fits(value, kind) and not (value is None and fields[key].default is None):
            raise ValueError(f"{key} must be {TYPE_NAMES[kind]}, not {value!r}")
    for key, field in fields.items():
        is_required = field.default is field.default_factory is dataclasses.MISSING
        if is_required and key not in table:
            raise ValueError(f"{key} is missing")
    return record(**table)


def check_case(case: Case) -> None:
    for key, (pattern, meaning) in PATTERNS.items():
        value = getattr(case, key)
        if value is not None and not re.fullmatch(pattern, value):
            raise ValueError(f"{key} must be {meaning}, not {value!r}")
    try:
        SpecifierSet(case.requires_python or "")
    except InvalidSpecifier:
        raise ValueError(f"requires_python is no version range: {case.requires_python!r}") from None
    expects_nothing = not case.expected_targets and not case.expected_files
    faults = [None, *_native.build_info()["faults"]]
    rules = {
        "a public case cannot be allowed_for_optimization": (
            case.tier.lower() == "public" and case.allowed_for_optimization
        ),
        "give requires_python or python_version, not both": (
            case.requires_python and case.python_version
        ),
        "targets is empty": not case.targets,
        "a bug needs expected_targets or expected_files": (
            case.expected_outcome == "bug" and expects_nothing
        ),
        "expected_targets must be among its targets": (
            set(map(case.function, case.expected_targets)) - set(case.functions)
        ),
        f"there is no fault called {case.inject_fault!r}": case.inject_fault not in faults,
        "a candidate needs exactly one target, and no inject_fault": (
            case.candidate and (len(case.targets) != 1 or case.inject_fault)
        ),
        "examples and time_limit must be positive": not all(
            each is None or 0 < each < math.inf for each in (case.examples, case.time_limit)
        ),
    }
    for message, is_broken in rules.items():
        if is_broken:
            raise ValueError(message)


def check_certification(policy: Certification) -> None:
    if not 0 < policy.confidence_level <= 0.999999:
        raise ValueError("confidence_level must be above 0 and below 1")
    for key, value in dataclasses.asdict(policy).items():
        if key.endswith("_cases") and value < 1:
            raise ValueError(f"{key} must be at least 1")
        if not key.endswith("_cases") and not 0 <= value <= 1:
            raise ValueError(f"{key} must be from 0 to 1")


def read_cases(document: dict[str, Any]) -> list[Case]:
    tables, defaults = document.get("cases", []), document.get("defaults", {})
    if not isinstance(tables, list) or not all(type(each) is dict for each in (*tables, defaults)):
        raise ValueError("write each case as a [[cases]] table, and defaults as [defaults]")
    cases: dict[str, Case] = {}
    for number, own in enumerate(tables, 1):
        table = defaults | own
        side = f"{table.get('pair_id', number)}/{table.get('expected_outcome', '')}"
        name = table.pop("id", side.rstrip("/"))
        name = table.setdefault("name", name)
        try:
            case = build(Case, table)
            check_case(case)
            if cases.setdefault(name, case) is not case:
                raise ValueError("another case has this name")
        except ValueError as error:
            raise ValueError(f"case {name!r}: {error}") from None
    return list(cases.values())


def read_manifest(path: Path) -> Manifest:
    try:
        document = tomllib.loads(read_text(path))
        for key in sorted(document.keys() - {"cases", "defaults", "certification"}):
            raise ValueError(f"unknown key {key!r}")
        cases = read_cases(document)
        try:
            policy = build(Certification, document.get("certification", {}))
            check_certification(policy)
        except ValueError as error:
            raise ValueError(f"[certification]: {error}") from None
    except (ValueError, RecursionError) as error:
        raise CouldNotRunError(f"{path}: {error}") from None
    return Manifest(path.absolute().parent, cases, policy)
