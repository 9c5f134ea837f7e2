"""What gitsem remembers: the sidecar database and git notes."""
