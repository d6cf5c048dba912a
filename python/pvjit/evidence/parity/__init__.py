"""Runs a corpus interpreted and compiled, and sorts its subjects into buckets."""
