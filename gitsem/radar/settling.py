"""Marking the conflicts that the rules will settle when the work lands."""

from collections.abc import Sequence

from gitsem.config import Config
from gitsem.git.merge import Merge, merge_many
from gitsem.git.run import Oid
from gitsem.radar.report import PredictedConflict
from gitsem.radar.workspace import Workspace, digest
from gitsem.settle import merges


def marked(
    workspace: Workspace, settings: Config, conflicts: Sequence[PredictedConflict]
) -> list[PredictedConflict]:
    """The conflicts, each with the paths that settle."""
    pairs = [conflict.commits for conflict in conflicts if conflict.commits and conflict.paths]
    if not settings.land_settle or not pairs:
        return list(conflicts)

    def settled_paths(new: list[tuple[Oid, Oid]]) -> list[list[str]]:
        return [
            merges.would_settle(workspace.git, merged, settings)
            if isinstance(merged, Merge)
            else []
            for merged in merge_many(workspace.merging, new)
        ]

    generated = digest((settings.accord_generated, settings.regenerate))
    found = workspace.cache.many(
        f"settled {workspace.merge_rules} {generated}", pairs, settled_paths
    )
    return [x._replace(settled=found.get(x.commits, ())) if x.commits else x for x in conflicts]
