"""Python finds this only if there is no extension module of the same name."""

from pvjit._interpreted import (
    CompileError,
    GuardRuntimeError,
    JitFunction,
    build_info,
    wrap,
)

__all__ = ["CompileError", "GuardRuntimeError", "JitFunction", "build_info", "wrap"]
