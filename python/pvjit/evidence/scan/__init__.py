"""Looks for an input on which compiled code, or a candidate, differs from CPython."""
