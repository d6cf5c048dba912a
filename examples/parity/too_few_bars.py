"""A subject whose right outcome is an exception."""

EXPECTED_ERROR = IndexError


def main():
    closes = (101.0, 102.5)
    return closes[len(closes)]
