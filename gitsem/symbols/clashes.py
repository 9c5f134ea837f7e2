"""Changes that merge cleanly and break each other.

A new use clashes if it works in its author's tree and not in the merge, and the way to its
definition leads through something that the other side changed.
"""

import os
from collections.abc import Iterator, Sequence, Set
from typing import NamedTuple

from gitsem.symbols import edits, languages
from gitsem.symbols.edits import Edit
from gitsem.symbols.languages import Language
from gitsem.symbols.links import UNKNOWN, Call, Links, Use
from gitsem.symbols.resolve import Answer, Foreign, Found, Missing, Search, Step
from gitsem.symbols.tree import Blobs, Tree

REMOVED, RENAMED, MOVED, PARAMETERS, DUPLICATE = (
    *("removed", "renamed", "moved", "parameters", "duplicate"),
)
_MOST_USES = 2000  # followed for one pair, each way


class Clash(NamedTuple):
    kind: str
    symbol: str
    path: str  # where it is defined, or was
    line: int
    other_path: str  # the new use, or the second definition
    other_line: int
    became: str = ""  # its new name, or its new file


class Changer(NamedTuple):
    edits: Sequence[Edit]
    shaken: Set[Step]


def spoken(step: Step) -> str:
    """The word by which code refers to it."""
    path, name = step
    if name:
        return name.rpartition(".")[2].rstrip("?!=")
    folder, file = os.path.split(os.path.splitext(path)[0])
    return os.path.basename(folder) if file in ("__init__", "index", "mod") else file


def broken_uses(
    blobs: Blobs, changer: Changer, user: Sequence[Edit], before: Tree, merged: Tree
) -> list[Clash]:
    """`user` are the other side's edits, and `before` is its tree."""
    names = set(map(spoken, changer.shaken))
    moves = {edit.old_path: edit.path for edit in changer.edits}
    found: dict[tuple[str, str, str], Clash] = {}
    left = _MOST_USES
    blobs.load([id_ for edit in user for id_ in (edit.old, edit.new)])
    for edit in user:
        language = languages.of(edit.path)
        if not language or names.isdisjoint(edits.added_words(blobs, edit)):
            continue
        path = moves.get(edit.path, edit.path)
        old = blobs.links(edit.old_path, edit.old if edit.path == edit.old_path else "")
        new, final = blobs.links(edit.path, edit.new), merged.links(path)
        if not (old and new and final):
            continue
        suspects = names | _aliases(new, names)
        for use in edits.new_uses(blobs, edit, old, new):
            if suspects.isdisjoint(x.rstrip("?!") for x in use.chain) or (left := left - 1) < 0:
                continue
            alike = [x for x in final.uses if (x.chain, x.call) == (use.chain, use.call)]
            if not (kept := min(alike, key=lambda x: x.within != use.within, default=None)):
                continue
            was = Search(before, language, edit.path, called=bool(use.call))
            now = Search(merged, language, path, called=bool(use.call))
            if clash := _clash(language, changer.shaken, use, was, now, kept.within):
                known = found.get(key := (clash.path, clash.symbol, edit.path))
                if not known or _is_import(new, known):  # the use itself says more
                    found[key] = clash
    return [_explained(blobs, changer.edits, x) if x.kind == REMOVED else x for x in found.values()]


def _clash(
    language: Language, shaken: Set[Step], use: Use, was: Search, now: Search, within: str
) -> Clash | None:
    """`within` is where the use stands in the merge."""
    chain, then = use.chain, was.follow(was.origin, use.within, use.chain)
    if then == Foreign() and chain[1:] and chain[0] != UNKNOWN:  # the types gave out
        guess = was.follow(was.origin, use.within, by_name := (UNKNOWN, chain[-1]))
        chain, then = (by_name, guess) if isinstance(guess, Found) else (chain, then)
    if isinstance(then, Missing):
        return None
    kind = _fault(language, use, shaken, was, then, now, now.follow(now.origin, within, chain))
    blamed = [(step, line) for step, line in was.steps if step in shaken]
    if kind == REMOVED:  # the first link that gave way
        steps = {step for step, _ in now.steps}
        blamed = [(step, line) for step, line in blamed if step[1] and step not in steps][
            :1
        ] or blamed
    if not kind or not blamed:
        return None
    step, line = blamed[-1]
    return Clash(kind, step[1] or spoken(step), step[0], line, was.origin, use.line)


def _is_import(links: Links, clash: Clash) -> bool:
    return any(x.line == clash.other_line for group in links.imports.values() for x in group)


def _aliases(links: Links, names: Set[str]) -> set[str]:
    return {
        local.rpartition(".")[2]
        for local, group in links.imports.items()
        for x in group
        if x.names[-1:] == ("default",) or not names.isdisjoint((*x.names, *edits.words(x.module)))
    }


def _fault(
    language: Language,
    use: Use,
    shaken: Set[Step],
    was: Search,
    then: Answer,
    now: Search,
    answer: Answer,
) -> str:
    if isinstance(answer, Foreign):
        return REMOVED if answer.module in was.modules else ""
    if isinstance(answer, Missing):
        overrides = isinstance(then, Found) and any(x.overrides for _, x in then.hits)
        unsure = answer.doubts and (overrides or not shaken.isdisjoint(answer.doubts))
        given = use.chain[0] in language.given and not now.steps
        return "" if unsure or given or use.chain[-1] in language.inherited else REMOVED
    if not use.call or not isinstance(then, Found):
        return ""
    call, old, new = Call(*use.call), was.callees(then), now.callees(answer)
    if language.fields_apart and any(x.signature for x in old):
        if len(old) > len(new) > 0 and not any(x.signature for x in new):
            return REMOVED
        old, new = ([x for x in group if x.signature] for group in (old, new))
    # A decorator can supply arguments of its own.
    if not new or (old and {x.decorators for x in old} != {x.decorators for x in new}):
        return ""
    fitted = not old or any(x.accepts(call) for x in old)
    return PARAMETERS if fitted and not any(x.accepts(call) for x in new) else ""


def _explained(blobs: Blobs, changed: Sequence[Edit], clash: Clash) -> Clash:
    """Where a definition that is gone went, if that is plain."""
    owner, _, last = clash.symbol.rpartition(".")
    language = languages.of(clash.path)
    kin = languages.extensions(language) if language else ()
    changed = [edit for edit in changed if edit.old_path == clash.path or edit.path.endswith(kin)]
    for edit in sorted(changed, key=lambda edit: edit.old_path != clash.path)[:50]:
        here = edit.old_path == clash.path
        if here and edit.path != edit.old_path:
            return clash._replace(kind=MOVED, became=edit.path)
        if not here and last.encode() not in blobs.content(edit.new):
            continue
        old, new = blobs.links(edit.old_path, edit.old), blobs.links(edit.path, edit.new)
        if not old or not new:
            continue
        added = [name for name in new.definitions if name not in old.definitions]
        if not here and clash.symbol in added:
            return clash._replace(kind=MOVED, became=edit.path)
        if here and (gone := old.definitions.get(clash.symbol)):
            lost = [x for x in old.definitions if x not in new.definitions and _is_in(x, owner)]
            alike = [
                name
                for name in added
                if _is_in(name, owner)
                and (x := new.definitions[name][0]).kind == gone[0].kind
                and x.signature == gone[0].signature
            ]
            if len(alike) == len(lost) == 1:
                return clash._replace(kind=RENAMED, became=alike[0])
    return clash


def _is_in(name: str, owner: str) -> bool:
    return name.rpartition(".")[0] == owner


def scope_of(edit: Edit) -> str:
    """Edits with the same scope add to one namespace."""
    language = languages.of(edit.path)
    shared = language and language.modules == "folder"
    return f"{os.path.dirname(edit.path)}/" if shared else edit.path


def duplicates(blobs: Blobs, pairs: Sequence[tuple[Edit, Edit]], merged: Tree) -> Iterator[Clash]:
    """Names that both add to one scope, unless the merge takes them for one change."""
    for ours, theirs in pairs:
        found = both_add(blobs, ours, theirs)
        for (name, variant), (line, other_line) in found.items():

            def count(links: Links | None, name: str = name, variant: str = variant) -> int:
                group = links.definitions.get(name, ()) if links else ()
                return sum(x.variant == variant for x in group)

            alone = max(count(blobs.links(x.path, x.new)) for x in (ours, theirs))
            together = sum(count(merged.links(path)) for path in {ours.path, theirs.path})
            inner = any(name.startswith(f"{other}.") for other, _ in found)
            if together > alone and not inner:
                yield Clash(DUPLICATE, name, ours.path, line, theirs.path, other_line)


def both_add(blobs: Blobs, ours: Edit, theirs: Edit) -> dict[tuple[str, str], tuple[int, int]]:
    """By name and variant, with each side's line."""
    read = [blobs.links(x.path, id_) for x in (ours, theirs) for id_ in (x.old, x.new)]
    our_old, our_new, their_old, their_new = read
    if not (our_old and our_new and their_old and their_new):
        return {}
    here, there = _platforms(ours.path), _platforms(theirs.path)
    if our_new.package != their_new.package or (here - there and there - here):
        return {}
    a, b = edits.born(our_old, our_new), edits.born(their_old, their_new)
    return {key: (a[key].line, b[key].line) for key in a if key in b}


def _platforms(path: str) -> set[str]:
    """Those that the file's name confines it to."""
    language = languages.of(path)
    words = os.path.splitext(os.path.basename(path))[0].removesuffix("_test").split("_")[1:]
    return set(words[-2:]).intersection(language.platforms if language else ())
