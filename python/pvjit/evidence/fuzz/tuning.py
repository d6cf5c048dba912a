"""The limits and proportions of `pvjit fuzz`."""

# Programs in one worker, which saves starting LLVM for each.
BATCH = 25
# A program that takes CPython longer is skipped: repeated multiplication can make huge integers.
CPYTHON_SECONDS = 0.25
# The timeout for each candidate while a failing program is reduced.
SECONDS_PER_TRY = 20

# With forced exits, every Nth check exits, for one of these N.
EXIT_PERIODS = (1, 2, 3, 5, 7, 11, 19, 31)
# The share of programs that also run with forced exits, which takes several times as long. All
# `general` programs do.
FORCED_SHARE = 0.15
# The share of programs that are compiled with `_eager`. No `general` program is.
EAGER_SHARE = 0.5
# Higher, since most loops on objects are too short to get hot otherwise.
EAGER_SHARE_ON_OBJECTS = 0.8

# Limits on a program's size. Compiling takes most of the time, and grows faster than the source.
ARRAY_PROGRAM_CHARACTERS = 300
NEST_CHARACTERS = 700
OBJECT_LOOP_TOKENS = 130

# The most elements in an array of an `arrays` program.
ARRAY_ELEMENTS = 30_000
# Characters of source that one call of a nest may execute, which take CPython about 5 ms.
NEST_WORK = 500_000
# The iterations that a `while` loop is assumed to make, in estimating that work.
WHILE_TRIPS = 12
# How often an `objects` program is called.
OBJECT_PROGRAM_CALLS = 4
