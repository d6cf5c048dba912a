"""Generates programs, runs them both ways, and shrinks those that differ."""
