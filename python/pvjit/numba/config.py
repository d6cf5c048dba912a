"""Numba's settings that other code reads."""

import os

DISABLE_JIT = int(os.environ.get("PVJIT_DISABLE", "") not in ("", "0"))
# Code sizes its scratch arrays by this, and indexes them by `get_thread_id()`.
NUMBA_NUM_THREADS = 1
