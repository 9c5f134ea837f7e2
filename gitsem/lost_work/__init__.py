"""Lost work: others' landed changes that a candidate drops, or turns back. See losses.py."""
