"""What `engine=pvjit.jit` does in pandas. The results are those of pandas' own engine."""

from __future__ import annotations

from types import FunctionType
from typing import TYPE_CHECKING, Any

from pvjit import _native

if TYPE_CHECKING:
    from collections.abc import Callable


def jitted(function: Any, decorator: Callable[..., Any]) -> Any:
    """It is kept on the function, so that a second call does not compile again."""
    if not isinstance(function, FunctionType) or _native.is_jitted(function):
        return function
    options = getattr(decorator, "keywords", {})
    kept = vars(function).get("_pvjit")
    model = function.__code__, function.__defaults__, function.__kwdefaults__
    if (
        not kept
        or kept[0] != options
        or any(a is not b for a, b in zip(kept[1], model, strict=True))
    ):
        kept = vars(function)["_pvjit"] = options, model, decorator(function)
    return kept[2]


class Engine:
    @staticmethod
    def map(
        data: Any,
        func: Any,
        args: tuple[Any, ...],
        kwargs: dict[str, Any],
        decorator: Callable[..., Any],
        skip_na: bool,
    ) -> Any:
        function = jitted(func, decorator)
        is_plain = type(data.dtype).__module__.startswith("numpy.") and data.dtype.kind in "biuf"
        is_plain = is_plain and "missing" not in _native.build_info()
        if (
            is_plain
            and _native.is_jitted(function)
            and not kwargs
            and not (skip_na and data.hasnans)
        ):
            results = _native.map_numbers(function, (data.to_numpy(), *args))
            if results is not None:
                return type(data)(results, index=data.index, name=data.name, copy=False)
        each = (lambda value: function(value, *args, **kwargs)) if args or kwargs else function
        return data.map(each, na_action="ignore" if skip_na else None)

    @staticmethod
    def apply(
        data: Any,
        func: Any,
        args: tuple[Any, ...],
        kwargs: dict[str, Any],
        decorator: Callable[..., Any],
        axis: int | str,
    ) -> Any:
        function = jitted(func, decorator)
        if hasattr(data, "columns"):
            return data.apply(function, axis=axis, args=args, **kwargs)
        import numpy as np

        return np.apply_along_axis(function, int(axis in (1, "columns")), data, *args, **kwargs)
