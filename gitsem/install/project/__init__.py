"""The user's project: what its files say about how it is built and tested."""
