"""Leases on parts of the repository."""
