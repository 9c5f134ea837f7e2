"""Finding what a candidate would lose of others' landings."""

from collections.abc import Callable, Iterator, Sequence

from gitsem.git import diff
from gitsem.git.run import Git, Oid
from gitsem.lost_work import pieces, prefilter, put_back, shared_files
from gitsem.lost_work.dropped import AddedLine, Survival, by_last_writer, not_moved_in
from gitsem.lost_work.model import Adaptation, Loss, LossKind, Verdicts
from gitsem.lost_work.raised import raised_further
from gitsem.lost_work.reworded import reworded
from gitsem.lost_work.shared_files import SharedFile
from gitsem.lost_work.standing import Standing, Standings
from gitsem.lost_work.versions import CandidateChanges, Contents, Versions
from gitsem.lost_work.words import plain
from gitsem.store.landing_note import Landing


def find(
    git: Git,
    base: Oid,
    candidate: Oid,
    concurrent: Sequence[Landing],
    protected: Sequence[Landing],
    skip: Callable[[Landing, str, LossKind], bool],
) -> Verdicts:
    """What moving the target from `base` to `candidate` would lose or adapt of these landings.

    Concurrent landings are held to both rules, protected ones only to the put-back rule.
    Each list has the newest first.
    """
    if not (concurrent or protected):
        return Verdicts()
    [changes] = diff.changes(git, [(base, candidate)])
    if not changes:
        return Verdicts()

    def kinds(shared: SharedFile) -> list[LossKind]:
        rules = [LossKind.PUT_BACK]
        if shared.concurrent:
            rules.append(LossKind.DROPPED)
        return [kind for kind in rules if not skip(shared.landing, shared.path, kind)]

    landings = [*((x, True) for x in concurrent), *((x, False) for x in protected)]
    met = list(filter(kinds, shared_files.between(git, base, changes, landings)))
    contents = Contents(git)
    mine = CandidateChanges(contents, changes)
    met = prefilter.sift(git, met, mine)

    files = [Versions(shared, contents, mine) for shared in met]
    added = by_last_writer(files)
    # A rename seen in a protected landing's lines excuses the same in a concurrent one's.
    survival = Survival(mine, {file: added[file] for file in files if file.shared.concurrent})
    survival_among_all = Survival(mine, added)
    gone, in_other_words = {}, {}
    for file in files:
        judged_by = survival if file.shared.concurrent else survival_among_all
        lacking = judged_by.dropped(file, added[file])
        raised = raised_further(file, lacking)
        lacking = [addition for addition in lacking if addition.at not in raised]
        in_other_words[file] = reworded(file, added[file], lacking)
        gone[file] = [addition for addition in lacking if addition.at not in in_other_words[file]]
    undone = {file: put_back.measure(file, added[file], gone[file]) for file in files}
    stale = {file.shared.mine for file in files if undone[file].share >= put_back.HALF}

    def judge(file: Versions) -> Iterator[Loss | Adaptation]:
        shared, undoing, rules = file.shared, undone[file], kinds(file.shared)
        standing, own = {}, []
        if LossKind.DROPPED in rules:
            standing = _standing(file, added[file], gone[file])
            own = gone[file] and not_moved_in(file, gone[file], file.taken_out)
            own = survival.dropped(file, own)
            own += [x for x in added[file] if standing.get(x.at, 0) >= Standing.DETACHED]

        def loss(kind: LossKind, lines: Sequence[str]) -> Loss:
            may_try = own and not undoing.back and Standing.NEGATED not in standing.values()
            without = pieces.without_each(file, own) if may_try else []
            shown = list(map(plain, lines))
            return Loss(shared.landing, shared.path, kind, shown, shared.theirs.path, without)

        share = undoing.share
        if shared.mine in stale or undoing.back:
            share += undoing.doubtful
        if LossKind.PUT_BACK in rules and (share >= put_back.HALF or put_back.whole_file(file)):
            yield loss(LossKind.PUT_BACK, undoing.gone or undoing.back)
            return
        if LossKind.DROPPED in rules:
            if own or _overwritten(file, added[file]):
                yield loss(LossKind.DROPPED, [file.now.lines[addition.at] for addition in own])
            guarded = {at for at in standing if standing[at] == Standing.GUARDED}
            if places := sorted(guarded | in_other_words[file]):
                lines = [plain(file.now.lines[at]) for at in places]
                yield Adaptation(shared.landing, shared.path, lines)
        if LossKind.PUT_BACK in rules and shared.concurrent and undoing.back:
            yield loss(LossKind.PUT_BACK, undoing.back)

    found = [verdict for file in files for verdict in judge(file)]
    lost = (verdict for verdict in found if isinstance(verdict, Loss))
    distinct = {(x.landing.base, x.landing.commit, x.path, x.kind): x for x in lost}
    return Verdicts(list(distinct.values()), [x for x in found if isinstance(x, Adaptation)])


def _standing(
    file: Versions, added: Sequence[AddedLine], gone: Sequence[AddedLine]
) -> dict[int, Standing]:
    """By place, for the landing's own lines that survive but do not run as they did."""
    if not file.now.reading.syntax:
        return {}
    standings, absent = Standings(file), {addition.at for addition in gone}
    found = {x.at: standings.of(x) for x in added if x.at not in absent}
    changed = [addition for addition in added if found.get(addition.at)]
    return {x.at: found[x.at] for x in changed and not_moved_in(file, changed, file.taken_out)}


def _overwritten(versions: Versions, added: Sequence[AddedLine]) -> bool:
    """Whether a change that has no lines to show goes with the file's content."""
    theirs, mine = versions.shared.theirs, versions.shared.mine
    if not (theirs.new and mine.old):
        return False
    if not versions.are_text:
        changed = not theirs.old or theirs.old.blob != theirs.new.blob
        replaced = not mine.new or (changed and mine.new.blob != mine.old.blob)
        return replaced and mine.old.blob == theirs.new.blob
    changed = versions.before.tokens != versions.after.tokens or theirs.old_path != theirs.path
    return mine.new is None and not added and changed and mine.old.blob == theirs.new.blob
