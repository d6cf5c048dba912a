"""The limits and budgets of `pvjit scan`."""

# Seconds for one call, with its compilation.
DEFAULT_TIMEOUT = 20.0
# Seconds for a worker to import the user's file.
LOADING_SECONDS = 60
# CPU seconds for CPython on a generated input. The first call may have to import something.
FIRST_CALL_SECONDS, CALL_SECONDS = 1.0, 0.03
# The wall-clock limit, as a multiple of the CPU limit. It only catches calls that sleep, so that a
# loaded machine does not change which inputs run.
CLOCK_ALLOWANCE = 10
# Extra CPU seconds before a worker that is stuck in C is killed.
STUCK_ALLOWANCE = 0.25
# Compiled code has hung if it takes this many times CPython's time, on top of the timeout.
HANG_FACTOR = 10
# When an input is too slow, its large numbers are blamed, or else its moderate ones.
LARGE_NUMBER, MODERATE_NUMBER = 1000, 20

# Bytes that a call on a generated input may allocate. The compiled side also runs the compiler.
GENERATED_INPUT_MEMORY = 512 << 20
COMPILED_MEMORY = 4 << 30

# Items in a generated list or dict.
MOST_ITEMS = 8
# Sample values or calls that generated inputs are modelled on.
MOST_MODELS = 20
# Added to the length of some arrays: enough for a vector loop and its remainder.
LONG_AXIS = 40
# Calls to keep for each function, since a doctest may call a helper a million times.
MOST_DOCTEST_CALLS = 50
# Items to take from a generator, which may be endless.
MOST_YIELDS = 1000
# Each dtype, layout and size of int needs a version, and a call that fell back would test nothing.
MAX_SPECIALIZATIONS = 10_000

# Inputs that Hypothesis may try while it shrinks a difference.
MOST_SHRINKS = 600
# Reruns in CPython to confirm a difference: enough that a random result will not look constant.
REPEATS = 40
# Characters of an input that a report shows.
LONGEST_TEXT = 400
