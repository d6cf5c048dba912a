#!python
"""Stands in for the C++ program in a manylinux wheel, which may not link libpython."""

import sys

from pvjit.cli import main

sys.exit(main(["compile", *sys.argv[1:]]))
