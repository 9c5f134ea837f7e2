"""Finding the new uses of a name that the other side's changes break.

A new use clashes if it works in its author's tree and not in the merge, and the way to its
definition leads through something that the other side changed.
"""

import os
from collections.abc import Sequence, Set
from typing import NamedTuple

from gitsem.symbols import edits, languages
from gitsem.symbols.clash_model import ClashKind, SymbolClash
from gitsem.symbols.edits import SourceEdit
from gitsem.symbols.links import UNKNOWN, Arguments, Links, Use
from gitsem.symbols.resolution import Foreign, Found, NameInFile, Resolution, Undefined
from gitsem.symbols.resolve import Search
from gitsem.symbols.tree import Blobs, Tree

_MOST_USES = 2000  # followed for one pair, each way


class ChangingSide(NamedTuple):
    """The side whose changes may break the other's uses, and the names that it disturbs."""

    edits: Sequence[SourceEdit]
    disturbed: Set[NameInFile]


def word_for(step: NameInFile) -> str:
    """The word by which code refers to a name, or to a file."""
    path, name = step
    if name:
        return name.rpartition(".")[2].rstrip("?!=")
    folder, file = os.path.split(os.path.splitext(path)[0])
    return os.path.basename(folder) if file in ("__init__", "index", "mod") else file


def broken_uses(
    blobs: Blobs, changer: ChangingSide, user: Sequence[SourceEdit], before: Tree, merged: Tree
) -> list[SymbolClash]:
    """The new uses in the edits `user` that work in their tree, `before`, and not in `merged`."""
    names = set(map(word_for, changer.disturbed))
    moves = {edit.old_path: edit.path for edit in changer.edits}
    found: dict[tuple[str, str, str], SymbolClash] = {}
    left = _MOST_USES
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
            if suspects.isdisjoint(x.rstrip("?!") for x in use.chain):
                continue
            left -= 1
            if left < 0:
                break
            alike = [x for x in final.uses if (x.chain, x.call) == (use.chain, use.call)]
            if not (kept := min(alike, key=lambda x: x.within != use.within, default=None)):
                continue
            was = Search(before, language, edit.path, called=bool(use.call))
            now = Search(merged, language, path, called=bool(use.call))
            if clash := _clash(changer.disturbed, use, was, now, kept.within):
                known = found.get(key := (clash.path, clash.symbol, edit.path))
                if not known or _is_import(new, known):  # the use itself says more
                    found[key] = clash
    return [
        _explained(blobs, changer.edits, x) if x.kind is ClashKind.REMOVED else x
        for x in found.values()
    ]


def _clash(
    disturbed: Set[NameInFile], use: Use, was: Search, now: Search, within: str
) -> SymbolClash | None:
    """The clash, if the use works in `was` and not in `now`, where it stands in `within`."""
    chain, then = use.chain, was.follow(was.origin, use.within, use.chain)
    if then == Foreign() and chain[1:] and chain[0] != UNKNOWN:  # the types gave out
        guess = was.follow(was.origin, use.within, by_name := (UNKNOWN, chain[-1]))
        if isinstance(guess, Found):
            chain, then = by_name, guess
    if isinstance(then, Undefined):
        return None
    kind = _fault(use, disturbed, was, then, now, now.follow(now.origin, within, chain))
    blamed = [(step, line) for step, line in was.steps if step in disturbed]
    if kind is ClashKind.REMOVED:  # the first link that gave way
        steps = {step for step, _ in now.steps}
        gone = [(step, line) for step, line in blamed if step[1] and step not in steps]
        blamed = gone[:1] or blamed
    if not kind or not blamed:
        return None
    (path, name), line = blamed[-1]
    return SymbolClash(kind, name or word_for((path, name)), path, line, was.origin, use.line)


def _is_import(links: Links, clash: SymbolClash) -> bool:
    return any(x.line == clash.other_line for group in links.imports.values() for x in group)


def _aliases(links: Links, names: Set[str]) -> set[str]:
    """The local names under which a file may import any of `names`."""
    return {
        local.rpartition(".")[2]
        for local, group in links.imports.items()
        for x in group
        if x.names[-1:] == ("default",) or not names.isdisjoint((*x.names, *edits.words(x.module)))
    }


def _fault(
    use: Use,
    disturbed: Set[NameInFile],
    was: Search,
    then: Resolution,
    now: Search,
    answer: Resolution,
) -> ClashKind | None:
    """How the use is broken, if it is. `then` is what it meant, and `answer` what it means now."""
    language = now.language
    if isinstance(answer, Foreign):
        return ClashKind.REMOVED if answer.module in was.modules else None
    if isinstance(answer, Undefined):
        overrides = isinstance(then, Found) and any(x.overrides for _, x in then.hits)
        unsure = answer.doubts and (overrides or not disturbed.isdisjoint(answer.doubts))
        given = use.chain[0] in language.given and not now.steps
        if unsure or given or use.chain[-1] in language.inherited:
            return None
        return ClashKind.REMOVED
    if not use.call or not isinstance(then, Found):
        return None
    call, old, new = Arguments(*use.call), was.callees(then), now.callees(answer)
    if language.fields_apart and any(x.signature for x in old):
        if len(old) > len(new) > 0 and not any(x.signature for x in new):
            return ClashKind.REMOVED
        old, new = ([x for x in group if x.signature] for group in (old, new))
    # A decorator can supply arguments of its own.
    if not new or (old and {x.decorators for x in old} != {x.decorators for x in new}):
        return None
    fitted = not old or any(x.accepts(call) for x in old)
    return ClashKind.PARAMETERS if fitted and not any(x.accepts(call) for x in new) else None


def _explained(blobs: Blobs, changed: Sequence[SourceEdit], clash: SymbolClash) -> SymbolClash:
    """Turn a removal into a move or a rename, if it is plain where the definition went."""
    owner, _, last = clash.symbol.rpartition(".")
    language = languages.of(clash.path)
    kin = languages.extensions(language) if language else ()
    changed = [edit for edit in changed if edit.old_path == clash.path or edit.path.endswith(kin)]
    for edit in sorted(changed, key=lambda edit: edit.old_path != clash.path)[:50]:
        here = edit.old_path == clash.path
        if here and edit.path != edit.old_path:
            return clash._replace(kind=ClashKind.MOVED, became=edit.path)
        if not here and last.encode() not in blobs.content(edit.new):
            continue
        old, new = blobs.links(edit.old_path, edit.old), blobs.links(edit.path, edit.new)
        if not old or not new:
            continue
        added = [name for name in new.definitions if name not in old.definitions]
        if not here and clash.symbol in added:
            return clash._replace(kind=ClashKind.MOVED, became=edit.path)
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
                return clash._replace(kind=ClashKind.RENAMED, became=alike[0])
    return clash


def _is_in(name: str, owner: str) -> bool:
    return name.rpartition(".")[0] == owner
