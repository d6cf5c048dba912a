"""The reference functions, given to Numba unchanged."""

import reference
from numba import njit

from_digits = njit(reference.from_digits)
square_modulo = njit(reference.square_modulo)
bits = njit(reference.bits)
scale = njit(reference.scale)
