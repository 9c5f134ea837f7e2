"""SEMANTIC: pairs that merge, by themselves or by the rules, and break each other.

Most pairs have no name in common, and are neither parsed nor merged.
"""

from collections.abc import Iterable, Sequence
from functools import cache

from gitsem.clash import search
from gitsem.config import Config
from gitsem.git import diff
from gitsem.git.merge import Merge, merge_many
from gitsem.git.run import Oid
from gitsem.history import file_kinds
from gitsem.radar.merging import merge_pairs
from gitsem.radar.report import MOST_SOURCE_FILES, Pairing
from gitsem.radar.workspace import Workspace, digest
from gitsem.settle.merges import Rules
from gitsem.symbols import clashes, edits
from gitsem.symbols.cache import FORMAT, SymbolCache
from gitsem.symbols.clash_model import ClashKind, SymbolClash
from gitsem.symbols.clashes import ChangingSide
from gitsem.symbols.edits import SourceEdit
from gitsem.symbols.resolution import NameInFile
from gitsem.symbols.tree import Blobs, Tree

MOST_CLASHES = 50  # for one pair

Span = tuple[Oid, Oid]  # new, old


class _Delta:
    """What one side did."""

    def __init__(self, commit: Oid, changed: list[SourceEdit], words: Iterable[str]) -> None:
        self.commit, self.words = commit, set(words)
        self.edits = [edit for edit in changed if edits.is_source(edit)]
        self.all = search.Edits(changed)
        self.disturbed: set[NameInFile] = set()
        self.names: set[str] = set()  # of those


class SemanticCheck:
    """Finds the clashes between pairs of sides, reading as little as it can."""

    def __init__(self, workspace: Workspace, settings: Config) -> None:
        self._workspace, self._settings = workspace, settings
        self._blobs = Blobs(workspace.git, SymbolCache(workspace.repo.state_dir))
        self._tree = cache(lambda id_: Tree(self._blobs, id_))
        self._added = cache(lambda edit: edits.added_words(self._blobs, edit))

    def judge(self, pairings: Sequence[Pairing]) -> tuple[list[list[object]], list[Span]]:
        """The clashes of each pairing that has any, and the sides that are too large to read."""
        spans = list(dict.fromkeys(span for x in pairings for span in x.spans))
        known = self._workspace.cache.many(f"changes{FORMAT}", spans, self._read)
        deltas = {
            span: _Delta(span[0], list(map(SourceEdit._make, rows[0])), rows[1].split())
            for span, rows in known.items()
            if rows
        }
        pairs = {
            at: (deltas[x.spans[0]], deltas[x.spans[1]])
            for at, x in enumerate(pairings)
            if all(span in deltas for span in x.spans)
        }
        self._find_disturbed({delta for pair in pairs.values() for delta in pair})
        suspects = [
            at
            for at, (a, b) in pairs.items()
            if a.names & b.words or b.names & a.words or search.are_near(a.all, b.all, self._recall)
        ]
        merges = merge_pairs(self._workspace, (pairings[at].commits for at in suspects))
        found: list[list[object]] = []
        for at in suspects:
            merged = merges[pairings[at].commits]
            if isinstance(merged, Merge) and (rows := self._rows(pairings[at], merged, *pairs[at])):
                found.append([at, rows])
        return found, [span for span in spans if span not in deltas]

    def _rows(self, pairing: Pairing, merged: Merge, a: _Delta, b: _Delta) -> object:
        """The clashes of one pairing, as the cache holds them."""

        def find() -> object:
            tree = self._tree(self._settled(merged, pairing.commits))
            return self._clashes(a, b, tree, b_has_landed=pairing.b is None)

        key = " ".join([f"found{FORMAT}", merged.tree, *sum(pairing.spans, ())])
        return self._workspace.cache.one(key, find)

    def _read(self, spans: list[Span]) -> list[object]:
        """Each side's edits, and the words that they add. Nothing for a side that is too large."""
        is_generated = file_kinds.generated(self._settings)
        found: list[object] = []
        for changes in diff.changes(self._workspace.git, [(old, new) for new, old in spans]):
            changed = [
                x
                for x in edits.of_all(changes)
                if edits.is_source(x) or (search.can_clash(x) and not is_generated(x.path))
            ]
            sources = list(filter(edits.is_source, changed))
            if len(sources) > MOST_SOURCE_FILES:
                found.append([])
            else:
                found.append([changed, " ".join(set().union(*map(self._added, sources)))])
        return found

    def _recall(self, reading: search.Reading, edit: SourceEdit) -> list[str]:
        key = f"{reading.__name__}{FORMAT} {' '.join(edit)}"
        return self._workspace.cache.one(key, lambda: reading(self._blobs, edit))

    def _settled(self, merged: Merge, commits: tuple[Oid, Oid]) -> Oid:
        """The merge's tree, after the rules."""
        git = self._workspace.merging
        if not merged.clean and isinstance(whole := merge_many(git, [commits])[0], Merge):
            merged = whole  # the cache has no stages
        return Rules(self._settings).apply(git, merged).tree

    def _find_disturbed(self, deltas: set[_Delta]) -> None:
        """Parse the files that held a word which somebody else has added."""
        once: set[str] = set()
        twice: set[str] = set()
        for delta in deltas:
            twice |= once & delta.words
            once |= delta.words
        for delta in deltas:
            wanted = (once - delta.words) | twice
            for edit in delta.edits:
                names = self._disturbed_by(edit, wanted) if edit.old else []
                delta.disturbed.update((edit.old_path, name) for name in names)
            delta.names = set(map(clashes.word_for, delta.disturbed))

    def _disturbed_by(self, edit: SourceEdit, wanted: set[str]) -> list[str]:
        key = f"shaken{FORMAT} {digest(edit)}"
        if self._workspace.cache.get(key) is None and not self._may_disturb(edit, wanted):
            return []
        return self._workspace.cache.one(key, lambda: edits.disturbed_names(self._blobs, edit))

    def _may_disturb(self, edit: SourceEdit, wanted: set[str]) -> bool:
        """Whether the old file gives a meaning to one of these words, rather than just using it.

        That file stays the same from edit to edit, so most new versions need no parsing.
        """

        def offered() -> str:
            names = edits.offered_names(self._blobs, edit)
            return " ".join(clashes.word_for((edit.old_path, name)) for name in names)

        key = f"offered{FORMAT} {edit.old} {edit.old_path}"
        if self._workspace.cache.get(key) is None:
            held = edits.words(f"{edit.old_path} {edits.text_of(self._blobs, edit.old)}")
            if wanted.isdisjoint(held):
                return False
        return not wanted.isdisjoint(self._workspace.cache.one(key, offered).split())

    def _clashes(
        self, a: _Delta, b: _Delta, merged: Tree, *, b_has_landed: bool
    ) -> list[tuple[str, SymbolClash]]:
        if_b_is_first = search.find(self._blobs, b.all, a.all, merged, self._recall)
        found = [("b", x) for x in if_b_is_first if b_has_landed or x.kind is ClashKind.RELEASED]
        if not b_has_landed:
            found += [
                ("a", x) for x in search.find(self._blobs, a.all, b.all, merged, self._recall)
            ]
        for by, one, other in (("a", a, b), ("b", b, a)):
            if one.names & other.words:
                changer, before = ChangingSide(one.edits, one.disturbed), self._tree(other.commit)
                broken = clashes.broken_uses(self._blobs, changer, other.edits, before, merged)
                found += [(by, clash) for clash in broken]
        return sorted(found)[:MOST_CLASHES]
