"""The verdicts on a batch of records, which make one row of replay's report."""

import dataclasses
from collections.abc import Callable
from typing import Any, Literal, get_args

import pvjit

Verdict = Literal["mismatch", "changed", "not_native", "inconclusive", "drift", "passed"]
# The worst comes first.
VERDICTS: tuple[Verdict, ...] = get_args(Verdict)
MOST_EXAMPLES = 3


@dataclasses.dataclass
class Tally:
    name: str
    gates: bool = True
    """False for an unsupported family, of which no native code is expected."""
    counts: dict[Verdict, int] = dataclasses.field(
        default_factory=lambda: dict.fromkeys(VERDICTS, 0)
    )
    examples: list[dict[str, str]] = dataclasses.field(default_factory=list)

    def add(self, verdict: Verdict, record: str = "", detail: str = "") -> None:
        self.counts[verdict] += 1
        if verdict != "passed" and self.counts[verdict] <= MOST_EXAMPLES:
            self.examples.append({"verdict": verdict, "record": record, "detail": detail})

    def row(self) -> dict[str, Any]:
        worst: str = next((each for each in VERDICTS if self.counts[each]), "not_native")
        if not self.gates and worst not in ("mismatch", "changed"):
            worst = "unsupported"
        return {
            "name": self.name,
            "status": worst,
            "records": sum(self.counts.values()),
            **{str(verdict): count for verdict, count in self.counts.items()},
            "examples": sorted(self.examples, key=lambda each: VERDICTS.index(each["verdict"])),
        }


def compiled(
    function: Callable[..., Any], fault: str | None, eager: bool = False
) -> "pvjit.JitFunction[..., Any]":
    # Without `_learns=False`, one exit would make a site generic, and later cases would not test
    # its fast path.
    return pvjit.jit(
        function,
        _learns=False,
        max_specializations=1000,
        cache=False,
        inject_fault=fault,
        _eager=eager,
    )


def why_not_native(jitted: "pvjit.JitFunction[..., Any]") -> str:
    report = jitted.report()
    return str(report["compile_fallback_reason"] or report["reason"])
