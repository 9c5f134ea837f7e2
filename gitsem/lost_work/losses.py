"""Finding what a candidate would lose of others' landings."""

from collections.abc import Callable, Iterator, Sequence

from gitsem.git import diff
from gitsem.git.run import Git, Oid
from gitsem.lost_work import prefilter, put_back, shared_files
from gitsem.lost_work.dropped import AddedLine, Survival, additions, not_moved_in
from gitsem.lost_work.model import Loss, LossKind
from gitsem.lost_work.raised import raised_further
from gitsem.lost_work.reworded import reworded
from gitsem.lost_work.shared_files import SharedFile
from gitsem.lost_work.versions import CandidateChanges, Contents, Versions
from gitsem.store.landing_note import Landing


def find(
    git: Git,
    base: Oid,
    candidate: Oid,
    concurrent: Sequence[Landing],
    protected: Sequence[Landing],
    skip: Callable[[Landing, str, LossKind], bool],
) -> list[Loss]:
    """What moving the target from `base` to `candidate` would lose of these landings.

    Concurrent landings are held to both rules, protected ones only to the put-back rule.
    """
    if not (concurrent or protected):
        return []
    [changes] = diff.changes(git, [(base, candidate)])
    if not changes:
        return []

    def kinds(shared: SharedFile) -> list[LossKind]:
        rules = [LossKind.PUT_BACK]
        if shared.concurrent:
            rules.append(LossKind.DROPPED)
        return [kind for kind in rules if not skip(shared.landing, shared.path, kind)]

    landings = [*((x, True) for x in concurrent), *((x, False) for x in protected)]
    met = shared_files.between(git, base, changes, landings, lambda shared: bool(kinds(shared)))
    contents = Contents(git)
    contents.load(entry for shared in met for entry in (shared.mine.old, shared.mine.new))
    mine = CandidateChanges(contents, changes)
    met = prefilter.sift(git, met, mine)
    contents.load(entry for shared in met for entry in (shared.theirs.old, shared.theirs.new))

    files = [Versions(shared, contents, mine) for shared in met]
    added = {file: additions(file) for file in files}
    # A rename seen in a protected landing's lines excuses the same in a concurrent one's.
    survival = Survival(mine, {file: added[file] for file in files if file.shared.concurrent})
    survival_among_all = Survival(mine, added)
    gone = {}
    for file in files:
        judged_by = survival if file.shared.concurrent else survival_among_all
        lacking = judged_by.dropped(file, added[file])
        carried_on = raised_further(file, lacking) | reworded(file, added[file], lacking)
        gone[file] = [addition for addition in lacking if addition.at not in carried_on]
    undone = {file: put_back.measure(file, added[file], gone[file]) for file in files}
    stale = {file.shared.mine for file in files if undone[file].share >= put_back.HALF}

    def judge(file: Versions) -> Iterator[tuple[LossKind, list[str]]]:
        shared, undoing, rules = file.shared, undone[file], kinds(file.shared)
        share = undoing.share
        if shared.mine in stale or undoing.back:
            share += undoing.doubtful
        if LossKind.PUT_BACK in rules and (share >= put_back.HALF or put_back.whole_file(file)):
            yield LossKind.PUT_BACK, undoing.gone or undoing.back
            return
        if LossKind.DROPPED in rules:
            own = gone[file] and not_moved_in(file, gone[file], file.taken_out)
            lines = [file.now.lines[addition.at] for addition in survival.dropped(file, own)]
            if lines or _overwritten(file, added[file]):
                yield LossKind.DROPPED, lines
        if LossKind.PUT_BACK in rules and shared.concurrent and undoing.back:
            yield LossKind.PUT_BACK, undoing.back

    losses = {}
    for file in files:
        landing, path = file.shared.landing, file.shared.path
        for kind, lines in judge(file):
            losses[landing.base, landing.commit, path, kind] = Loss(landing, path, kind, lines)
    return list(losses.values())


def _overwritten(versions: Versions, added: Sequence[AddedLine]) -> bool:
    """Whether a change that has no lines to show goes with the file's content."""
    theirs, mine = versions.shared.theirs, versions.shared.mine
    if not (theirs.new and mine.old):
        return False
    if not versions.are_text:
        changed = not theirs.old or theirs.old.id != theirs.new.id
        replaced = not mine.new or (changed and mine.new.id != mine.old.id)
        return replaced and mine.old.id == theirs.new.id
    changed = versions.before.tokens != versions.after.tokens or theirs.old_path != theirs.path
    return mine.new is None and not added and changed and mine.old.id == theirs.new.id
