"""The steps down which a conflict goes: format, the rules, resolve, regenerate.

Regenerating comes last, because a lock file is made from a manifest that is settled.
"""

from collections.abc import Sequence
from typing import NamedTuple

from gitsem import text
from gitsem.gate.run import Gate
from gitsem.git import trees
from gitsem.git.merge import Merge
from gitsem.landing import gating
from gitsem.landing.build import formatting, regenerating, resolver
from gitsem.landing.build.candidate import Divergence
from gitsem.landing.build.merger import Merger
from gitsem.landing.model import State
from gitsem.landing.target_view import TargetView
from gitsem.settle.merges import Rules
from gitsem.store.landing_note import Settled, SettledBy


class Settlement(NamedTuple):
    merged: Merge  # its `paths` are those that are left
    settled: Sequence[Settled] = ()
    failure: Sequence[str] = ()  # what went wrong with a command
    awaits_resolver: bool = False

    def after(self, step: SettledBy, merged: Merge) -> "Settlement":
        newly = [Settled(path, step) for path in self.merged.paths if path not in merged.paths]
        return Settlement(merged, [*self.settled, *newly])


def at_once(
    view: TargetView, merger: Merger, gate: Gate | None, divergence: Divergence, merged: Merge
) -> Settlement:
    """The first two steps. Without a gate, no command of the project is run."""
    so_far = Settlement(merged)
    if merged.clean:
        return so_far
    reformatted: set[str] = set()
    if gate and view.settings.land_format:
        gate.act_for(gating.caller_for(view.session.db, [divergence.request]))
        again = formatting.merge_again(merger, gate, merged, divergence.onto)
        reformatted = {x for x in merged.paths if again.stages.get(x) != merged.stages.get(x)}
        so_far = so_far.after(SettledBy.FORMAT, again)
    so_far = so_far.after(SettledBy.RULES, Rules(view.settings).apply(view.git, so_far.merged))
    settled = [file._replace(was_formatted=file.path in reformatted) for file in so_far.settled]
    return so_far._replace(settled=settled)


def by_commands(
    view: TargetView, gate: Gate, divergence: Divergence, so_far: Settlement
) -> Settlement:
    """The last two steps. Neither is taken unless together they could settle everything."""
    merged = so_far.merged
    if not merged.paths:
        return so_far
    gate.act_for(gating.caller_for(view.session.db, [divergence.request]))
    generated = view.settings.regenerators(merged.paths)
    if by_hand := [path for path in merged.paths if path not in generated]:
        so_far = _resolved(view, gate, resolver.Conflict(divergence, merged, by_hand), so_far)
        if set(so_far.merged.paths) - generated.keys():
            return so_far
    if not generated:
        return so_far
    made = regenerating.run(gate, so_far.merged, divergence)
    if made.tree is None:
        return so_far._replace(failure=made.failure)
    whole = Merge(made.tree, clean=True, paths=(), structural=False)
    return so_far.after(SettledBy.REGENERATE, whole)


def _resolved(
    view: TargetView, gate: Gate, conflict: resolver.Conflict, so_far: Settlement
) -> Settlement:
    if not view.settings.land_resolve:
        return so_far
    if withheld := resolver.out_of_bounds(view, conflict):
        return so_far._replace(failure=[f"the resolver is never given {text.listed(withheld)}"])
    answer = resolver.known_answer(view, conflict)
    if conflict.divergence.request.state is State.RESOLVING:  # this is the resolver's own lane
        if answer is None:
            resolver.ask(view, gate, conflict)
        return so_far._replace(awaits_resolver=True)
    if answer is None:
        return so_far._replace(awaits_resolver=True)
    if answer.failure:
        return so_far._replace(failure=answer.failure)
    tree = trees.edited(view.git, conflict.merged.tree, answer.resolved)
    merged = conflict.merged._replace(tree=tree).without(conflict.paths)
    return so_far.after(SettledBy.RESOLVE, merged)
