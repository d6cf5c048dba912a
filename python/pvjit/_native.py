"""Python finds this only if there is no extension module of the same name."""

from pvjit._interpreted import CompileError, GuardRuntimeError, build_info, is_jitted, wrap

__all__ = ["CompileError", "GuardRuntimeError", "build_info", "is_jitted", "wrap"]
