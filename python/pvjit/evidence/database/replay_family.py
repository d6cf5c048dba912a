"""Replays one family, taking each reference result from CPython and NumPy on the spot."""

import warnings
from collections.abc import Callable
from typing import Any

from pvjit import _native
from pvjit.evidence.database.coverage import classify
from pvjit.evidence.database.family import Arguments, Family, Reference, Variant
from pvjit.evidence.database.object_family import unshared, warm_up
from pvjit.evidence.database.tally import Tally, Verdict, compiled, why_not_native

LARGEST_SHOWN = 40


def placement(result: Any, arguments: Arguments) -> dict[str, Any] | None:
    """What a snapshot does not tell of an array: whether it is a view, and of what."""
    if not getattr(result, "strides", ()) or not result.size:
        return None
    import numpy as np

    axes = zip(result.strides, result.shape, strict=True)
    return {
        # NumPy leaves the stride of an axis with one element unspecified.
        "strides": [stride for stride, length in axes if length > 1],
        "writable": result.flags.writeable,
        "is": [result is each for each in arguments],
        "overlaps": [np.may_share_memory(result, each) for each in arguments],
    }


def outcome(
    function: Callable[..., Any], arguments: Arguments, log: list[warnings.WarningMessage]
) -> dict[str, Any]:
    """`_native.observe` would drop the warnings."""
    log.clear()
    try:
        result = function(*arguments)
    except Exception as error:
        result = error
    warned = [(each.category, str(each.message), each.lineno) for each in log]
    placed = placement(result, arguments)
    return {"result": result, "arguments": arguments, "warnings": warned, "placement": placed}


def departure(result: Any, reference: Reference) -> str | None:
    actual = type(result) if isinstance(result, Exception) else result
    snapshots = _native.snapshot(reference.outcome), _native.snapshot(actual)
    if _native.compare(*snapshots, atol=reference.atol)["difference"]:
        return f"the set has {reference.outcome!r}, to within {reference.atol:g}, not {actual!r}"
    return None


def describe(argument: Any) -> str:
    if getattr(argument, "size", 0) > LARGEST_SHOWN:
        return f"<{argument.dtype} array, shape {argument.shape}, strides {argument.strides}>"
    return " ".join(repr(argument).split())


def replay_variant(variant: Variant, fault: str | None, tally: Tally) -> None:
    function = variant.function()
    jitted = compiled(function, fault, variant.speculates)
    may_change = any("[" in kind or "random" in kind for kind in variant.kinds) or not variant.kinds
    fresh: Callable[[Arguments], Arguments] = _native.copy_arguments if may_change else tuple
    if variant.speculates:
        fresh = unshared
        warm_up(jitted, variant)
    place = "" if variant.exact_warnings else ", warnings ignored,"
    native_calls = jitted.stats()["native_calls"]
    verdict: Verdict
    cases = list(variant.cases())
    with warnings.catch_warnings(record=True) as log:
        warnings.simplefilter("always" if variant.exact_warnings else "ignore")
        for case in cases:
            expected = _native.snapshot(outcome(function, fresh(case.arguments), log))
            actual = outcome(jitted, fresh(case.arguments), log)
            earlier, native_calls = native_calls, jitted.stats()["native_calls"]
            if difference := _native.compare(expected, _native.snapshot(actual))["difference"]:
                verdict, detail = "mismatch", difference["text"]
            elif case.reference and (off := departure(actual["result"], case.reference)):
                verdict, detail = "changed", off
            elif native_calls == earlier:
                verdict, detail = "not_native", why_not_native(jitted)
            else:
                tally.add("passed")
                continue
            given = ", ".join(map(describe, case.arguments))
            tally.add(verdict, f"{variant.label or 'f'}{place} with ({given})", detail)


def replay_family(family: Family, fault: str | None) -> Tally:
    """Runs in a worker process."""
    tally = Tally(family.name, gates=classify(family) != "unsupported")
    for variant in family.variants:
        replay_variant(variant, fault, tally)
    return tally
