"""The check that a candidate has nothing which neither the target nor the branch had alone."""

import re
from collections.abc import Iterator, Sequence

from gitsem import text
from gitsem.errors import Hint
from gitsem.git import diff
from gitsem.git.diff import FileChange
from gitsem.git.run import Git, Oid
from gitsem.history import file_kinds, landed
from gitsem.landing import advice
from gitsem.landing.checks.inspection import Finding, Inspection
from gitsem.landing.model import Problem, Reason
from gitsem.landing.target_view import TargetView
from gitsem.store.landing_note import Landing, Via
from gitsem.symbols import languages
from gitsem.symbols.clash_model import ClashKind, SymbolClash

_MOST_SHOWN = 10


def check(view: TargetView, inspection: Inspection) -> Iterator[Finding]:
    if not inspection.parts:
        return
    change, placed = inspection.change, inspection.parts[-1]
    meanwhile = max(placed.concurrent, [*inspection.ahead, *inspection.lacked], key=len)
    if not meanwhile or not meanwhile[-1].base:
        return
    start, before = meanwhile[-1].base, change.before
    if meanwhile[-1].via is Via.UPSTREAM or inspection.upstream:  # that is off the target's line
        start = placed.began or start
    if inspection.upstream:  # what colleagues have pushed stays, so it is ours that must give way
        meanwhile, before = inspection.upstream.known, inspection.upstream.part.before
    spans = [(start, before), (before, change.after)]
    if _places(view.git, *spans[0]).isdisjoint(_places(view.git, *spans[1])):
        return
    theirs, mine = diff.changes(view.git, spans)
    if clashes := _find(view, theirs, mine, change.after):
        others = [x for x in meanwhile if landed.is_anothers(x, placed.part.landing)]
        yield _problem(view, inspection, clashes, others)


def _places(git: Git, old: Oid, new: Oid) -> set[str]:
    """The changed files, and the folders of those that could clash with their neighbours.

    A new file may be a migration, and may have a folder of its own within its sequence's.
    """
    found = set()
    for path, (before, _) in diff.entries_changed(git, old, new).items():
        found.add(path)
        language = languages.of(path)
        if before is None or (language and language.modules == "folder"):
            found.add(re.sub(r"(\d[^/]*/)?[^/]*$", "", path, count=1))
    return found


def _find(
    view: TargetView, theirs: Sequence[FileChange], mine: Sequence[FileChange], tree: Oid
) -> list[SymbolClash]:
    from gitsem.clash import search  # most landings are spared these
    from gitsem.symbols import edits
    from gitsem.symbols.cache import SymbolCache
    from gitsem.symbols.tree import Blobs

    is_generated = file_kinds.generated(view.settings)
    first, second = (
        search.Edits([x for x in edits.of_all(changes) if not is_generated(x.path)])
        for changes in (theirs, mine)
    )
    blobs = Blobs(view.git, SymbolCache(view.session.repo.state_dir))
    return search.after(blobs, first, second, tree)


def _problem(
    view: TargetView,
    inspection: Inspection,
    clashes: Sequence[SymbolClash],
    others: Sequence[Landing],
) -> Problem:
    their_paths = {clash.path for clash in clashes}
    works = zip(others, view.work_of(others), strict=True)
    against = {
        x.agent: x for x, work in reversed(list(works)) if not their_paths.isdisjoint(work.files)
    }
    lines = ["together with what has landed since its work began, it has:"]
    if inspection.upstream:
        lines = ["the upstream's new commits and the work here (yours) together have:"]
    lines += text.first_lines(list(map(_describe, clashes)), _MOST_SHOWN)
    lines += [advice.goal_line(landing) for landing in list(against.values())[:3]]
    request = inspection.change.request
    hints = [Hint("make those changes, commit, and land again:", request.command())]
    if (inspection.lacked or inspection.ahead) and not inspection.upstream:
        hints.insert(
            0, Hint("take in the target, to have both before you:", "git claim --catch-up")
        )
    paths = list(dict.fromkeys(clash.other_path for clash in clashes))
    return Problem(Reason.CLASH, lines, paths=paths, hints=hints, against=list(against))


def _describe(clash: SymbolClash) -> str:
    symbol, became = text.quoted(clash.symbol), text.shown(clash.became)
    theirs, mine = text.shown(clash.path), text.shown(clash.other_path)
    if clash.kind is ClashKind.MIGRATION_NUMBER:
        both = f"two migrations numbered {clash.symbol}: {theirs} and yours, {mine}"
        return f"{both}. Renumber yours to {became}"
    if clash.kind is ClashKind.MIGRATION_PARENT:
        both = f"two migrations that follow {symbol}: {theirs} and yours, {mine}"
        return f"{both}. Make yours follow {became}"
    if clash.kind is ClashKind.RELEASED:
        return (
            f"your entry at {mine}:{clash.other_line} under {clash.symbol}, "
            "which was released without it. Move it to a section for the next release"
        )
    return (
        f"{symbol} twice: at {theirs}:{clash.line} and, from you, at {mine}:{clash.other_line}. "
        "Rename yours, or make one of the two"
    )
