"""Ends a test run with what ran natively."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

import pytest

from pytest_pvjit.importing import Jitter


class Summary:
    def __init__(self, packages: Sequence[str], config: pytest.Config) -> None:
        self.packages, self.config = packages, config
        self.jitter = Jitter(self.packages)
        self.jitter.install()
        self.config.add_cleanup(self.jitter.uninstall)
        # One for each process, since pytest-xdist runs the tests in others.
        self.reports: list[dict[str, Any]] = []

    def missing_packages(self) -> list[str]:
        imported = {module for report in self.reports for module in report["modules"]}
        return [
            package
            for package in self.packages
            if not any(f"{module}.".startswith(f"{package}.") for module in imported)
        ]

    def pytest_sessionfinish(self, session: pytest.Session) -> None:
        functions = [
            (
                f"{each.__module__}.{each.__qualname__}",
                each.stats(),
                each.report()["compile_fallback_reason"],
            )
            for each in self.jitter.functions.values()
            if each.stats()["native_calls"] or each.stats()["fallback_calls"]
        ]
        report = {"modules": sorted(self.jitter.modules), "functions": functions}
        self.reports.append(report)
        getattr(self.config, "workeroutput", {})["pvjit"] = report
        # Such a run has tested no compiled code. A worker of xdist sees only some of the tests.
        is_worker = hasattr(self.config, "workeroutput")
        if self.missing_packages() and not is_worker and session.exitstatus == pytest.ExitCode.OK:
            session.exitstatus = pytest.ExitCode.TESTS_FAILED

    @pytest.hookimpl(optionalhook=True)
    def pytest_testnodedown(self, node: Any) -> None:
        if report := getattr(node, "workeroutput", {}).get("pvjit"):
            self.reports.append(report)

    def pytest_terminal_summary(self, terminalreporter: pytest.TerminalReporter) -> None:
        counts: dict[str, Counter[str]] = {}
        reasons: dict[str, str] = {}
        for report in self.reports:
            for name, stats, reason in report["functions"]:
                counts.setdefault(name, Counter()).update(stats)
                reasons[name] = reason or reasons.get(name, "")
        terminalreporter.section("pvjit")
        for name, count in sorted(counts.items()):
            exits = count["native_calls"] - count["completed_calls"]
            line = f"{name}: {count['native_calls']} native" + f", {exits} with an exit" * (
                exits > 0
            )
            if count["fallback_calls"]:
                line += f", {count['fallback_calls']} in CPython ({reasons[name]})"
            terminalreporter.line(line, yellow=not count["native_calls"])
        native = sum(count["native_calls"] > 0 for count in counts.values())
        terminalreporter.line(
            f"{native} of the {len(counts)} functions that were entered ran natively"
        )
        for package in self.missing_packages():
            terminalreporter.line(f"no module of {package} was imported from source", red=True)
