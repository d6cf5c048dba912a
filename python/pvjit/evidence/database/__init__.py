"""Reference results from CPython and NumPy, and their replay in compiled code."""
