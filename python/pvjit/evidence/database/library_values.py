"""Takes dates and generators of random numbers apart into plainer values, and back."""

import datetime
import random
import sys
from typing import Any

FIELDS = {
    "date": ("year", "month", "day"),
    "time": ("hour", "minute", "second", "microsecond", "tzinfo"),
    "datetime": ("year", "month", "day", "hour", "minute", "second", "microsecond", "tzinfo"),
    "timedelta": ("days", "seconds", "microseconds"),
}
BIT_GENERATORS = ("PCG64", "PCG64DXSM", "MT19937", "Philox", "SFC64")
KINDS = (*FIELDS, "timezone", "Random", "Generator", "RandomState")


def is_generator(value: Any) -> bool:
    module = sys.modules.get("numpy.random")
    numpys = (module.Generator, module.RandomState) if module else ()
    return type(value) is random.Random or type(value) in numpys


def take_apart(value: Any) -> tuple[str, tuple[Any, ...]] | None:
    name = type(value).__name__
    if name in FIELDS and type(value) is getattr(datetime, name):
        parts = tuple(getattr(value, field) for field in FIELDS[name])
        return name, (*parts, value.fold) if "tzinfo" in FIELDS[name] else parts
    if type(value) is datetime.timezone:
        return name, value.__reduce__()[1]  # type: ignore[return-value]
    if not is_generator(value):
        return None
    if name == "Random":
        return name, (value.getstate(),)
    bits = value._bit_generator
    if type(bits).__name__ not in BIT_GENERATORS or not type(bits).__module__.startswith("numpy."):
        return None
    return name, (bits.state if name == "Generator" else value.get_state(legacy=False),)


def put_together(kind: str, parts: list[Any]) -> Any:
    if "tzinfo" in FIELDS.get(kind, ()):
        return getattr(datetime, kind)(*parts[:-1], fold=parts[-1])
    if kind in FIELDS or kind == "timezone":
        return getattr(datetime, kind)(*parts)
    (state,) = parts
    if kind == "Random":
        source = random.Random()
        source.setstate(state)
        return source
    import numpy as np

    if state["bit_generator"] not in BIT_GENERATORS:
        raise ValueError(f"{state['bit_generator']!r} is not a bit generator")
    # NumPy would read at any position that it is given.
    position = state["state"].get("pos", state.get("buffer_pos", 0))
    if not 0 <= position <= (624 if "pos" in state["state"] else 4):
        raise ValueError(f"{position} is not a position in a generator's state")
    bits = getattr(np.random, state["bit_generator"])(0)
    if kind == "Generator":
        bits.state = state
        return np.random.Generator(bits)
    legacy = np.random.RandomState(bits)
    legacy.set_state(state)
    return legacy
