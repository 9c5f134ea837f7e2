"""What lower layers need of the queue's table. `landing/queue.py` has everything else."""

from gitsem.store.sidecar import Sidecar


def has_unfinished(db: Sidecar) -> bool:
    """Whether anything waits, runs or is being pushed. Every command asks, so it must be cheap."""
    states = "'queued', 'running', 'resolving', 'pushing'"
    return bool(db.value(f"SELECT 1 FROM queue WHERE state IN ({states})"))


def rename_branch(db: Sidecar, *, old: str, new: str) -> None:
    db.run("UPDATE queue SET branch = ? WHERE branch = ?", new, old)
