"""What a landing will do by itself about a conflict: regenerate a file, or settle it."""

from collections.abc import Sequence

from gitsem.config import Config
from gitsem.git.merge import Merge, merge_many
from gitsem.git.run import GitError, Oid
from gitsem.radar.report import PredictedConflict, status_of
from gitsem.radar.workspace import Workspace, digest
from gitsem.settle.merges import would_settle


def without_regenerated(
    settings: Config, conflicts: Sequence[PredictedConflict]
) -> list[PredictedConflict]:
    """Leave out the paths that a landing makes anew by running a command."""
    kept = []
    for conflict in conflicts:
        made = settings.regenerators(conflict.paths) if conflict.paths else {}
        if not made:
            kept.append(conflict)
        elif rest := [path for path in conflict.paths if path not in made]:
            kept.append(conflict._replace(paths=rest, status=status_of(rest, conflict.structural)))
    return kept


def marked(
    workspace: Workspace, settings: Config, conflicts: Sequence[PredictedConflict]
) -> list[PredictedConflict]:
    """The conflicts, each with the paths that settle."""
    pairs = [conflict.commits for conflict in conflicts if conflict.commits and conflict.paths]
    if not settings.land_settle or not pairs:
        return list(conflicts)

    def settled_paths(merged: Merge | GitError) -> list[str]:
        return would_settle(workspace.git, merged, settings) if isinstance(merged, Merge) else []

    def judged(new: list[tuple[Oid, Oid]]) -> list[list[str]]:
        return list(map(settled_paths, merge_many(workspace.merging, new)))

    generated = digest((settings.accord_generated, settings.regenerate))
    found = workspace.cache.many(f"settled {workspace.merge_rules} {generated}", pairs, judged)
    return [x._replace(settled=found.get(x.commits, ())) if x.commits else x for x in conflicts]
