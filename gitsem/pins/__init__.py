"""Pinned tests: other agents' tests, which a candidate must pass as their owners landed them."""
