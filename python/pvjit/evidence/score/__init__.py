"""Measures the scan on known bugs and their controls."""
