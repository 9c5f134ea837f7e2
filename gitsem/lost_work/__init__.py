"""Lost work: others' landed changes that a candidate drops, or turns back."""

from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

from gitsem.git import diff
from gitsem.git.run import Git, Oid
from gitsem.lost_work import prefilter, put_back, shared_files
from gitsem.lost_work.dropped import Addition, Survival, additions, not_moved_in
from gitsem.lost_work.shared_files import Meeting
from gitsem.lost_work.versions import Candidate, Contents, Versions
from gitsem.store.landing_note import Landing

DROPPED = "dropped"
PUT_BACK = "put-back"


class Loss(NamedTuple):
    landing: Landing
    path: str
    kind: str
    lines: Sequence[str]  # those that are gone, or else those that came back


def find(
    git: Git,
    base: Oid,
    candidate: Oid,
    concurrent: Sequence[Landing],
    protected: Sequence[Landing],
    skip: Callable[[Landing, str, str], bool],
) -> list[Loss]:
    """What moving the target from `base` to `candidate` would lose of these landings.

    Concurrent landings are held to both rules, protected ones only to the put-back rule.
    """
    if not (concurrent or protected) or not (changes := diff.changes(git, [(base, candidate)])[0]):
        return []

    def kinds(meeting: Meeting) -> list[str]:
        rules = (PUT_BACK, DROPPED) if meeting.concurrent else (PUT_BACK,)
        return [kind for kind in rules if not skip(meeting.landing, meeting.path, kind)]

    landings = [*((x, True) for x in concurrent), *((x, False) for x in protected)]
    met = shared_files.between(git, base, changes, landings, lambda meeting: bool(kinds(meeting)))
    contents = Contents(git)
    contents.load(entry for meeting in met for entry in (meeting.mine.old, meeting.mine.new))
    mine = Candidate(contents, changes)
    met = prefilter.sift(git, met, mine)
    contents.load(entry for meeting in met for entry in (meeting.theirs.old, meeting.theirs.new))

    files = [Versions(meeting, contents, mine) for meeting in met]
    added = {file: additions(file) for file in files}
    # A rename seen in a protected landing's lines excuses the same in a concurrent one's.
    survival = Survival(mine, {file: added[file] for file in files if file.meeting.concurrent})
    judges = {True: survival, False: Survival(mine, added)}
    gone = {file: judges[file.meeting.concurrent].dropped(file, added[file]) for file in files}
    undone = {file: put_back.measure(file, added[file], gone[file]) for file in files}
    stale = {file.meeting.mine for file in files if undone[file].share >= put_back.HALF}

    def judge(file: Versions) -> Iterator[tuple[str, list[str]]]:
        meeting, undoing, rules = file.meeting, undone[file], kinds(file.meeting)
        share = undoing.share + (undoing.doubtful if meeting.mine in stale or undoing.back else 0)
        if PUT_BACK in rules and (share >= put_back.HALF or put_back.whole_file(file)):
            yield PUT_BACK, undoing.gone or undoing.back
            return
        if DROPPED in rules:
            own = gone[file] and not_moved_in(file, gone[file], file.taken_out)
            lines = [file.now.lines[addition.at] for addition in survival.dropped(file, own)]
            if lines or _overwritten(file, added[file]):
                yield DROPPED, lines
        if PUT_BACK in rules and meeting.concurrent and undoing.back:
            yield PUT_BACK, undoing.back

    losses = {
        (landing.base, landing.commit, path, kind): Loss(landing, path, kind, lines)
        for file in files
        for landing, path in [(file.meeting.landing, file.meeting.path)]
        for kind, lines in judge(file)
    }
    return list(losses.values())


def _overwritten(versions: Versions, added: Sequence[Addition]) -> bool:
    """Whether a change that has no lines to show goes with the file's content."""
    theirs, mine = versions.meeting.theirs, versions.meeting.mine
    if not (theirs.new and mine.old):
        return False
    if not versions.are_text:
        changed = not theirs.old or theirs.old.id != theirs.new.id
        replaced = not mine.new or (changed and mine.new.id != mine.old.id)
        return replaced and mine.old.id == theirs.new.id
    changed = versions.before.tokens != versions.after.tokens or theirs.old_path != theirs.path
    return mine.new is None and not added and changed and mine.old.id == theirs.new.id
