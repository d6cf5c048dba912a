"""The harnesses that widen what the oracle has checked."""
