"""`vectorize` and `guvectorize`. Only this package needs NumPy."""
