"""The versions of the files at which a candidate meets a landing."""

from collections import defaultdict
from collections.abc import Sequence
from functools import cache, cached_property, lru_cache

from gitsem.git.diff import FileChange
from gitsem.git.run import Git
from gitsem.git.trees import TreeEntry
from gitsem.lost_work.align import Alignment, Replacement
from gitsem.lost_work.reading import Reading, Text, kind_of
from gitsem.lost_work.shared_files import SharedFile
from gitsem.lost_work.words import Bag, Pool, bag, plain

_SNIFFED = 8000  # as git does, to tell a binary file
_TEXTS_KEPT = 16


class Contents:
    """Blobs, read and parsed on demand."""

    def __init__(self, git: Git) -> None:
        self._blob = cache(lambda id_: git.blobs([id_])[0] or b"")
        self._parsed = lru_cache(_TEXTS_KEPT)(lambda content, path: Text(Reading(content, path)))
        self.removed = cache(self._removed)

    def is_text(self, entry: TreeEntry | None) -> bool:
        return entry is None or (entry.is_file and b"\0" not in self._blob(entry.blob)[:_SNIFFED])

    def text(self, entry: TreeEntry | None, path: str) -> Text:
        return self._parsed(self._blob(entry.blob) if entry and self.is_text(entry) else b"", path)

    def align(self, change: FileChange, *, live_only: bool = False) -> Alignment:
        """With `live_only`, code that the change leaves dead counts as removed."""
        old, new = (self.text(entry, change.old_path) for entry in (change.old, change.new))
        if old.reading.is_too_large or new.reading.is_too_large:
            old, new = self.text(change.old, ""), self.text(change.new, "")
        return Alignment(old, Text(new.reading, old) if live_only and new.dead else new)

    def _removed(self, changes: tuple[FileChange, ...]) -> Pool:
        """The lines that these changes take out."""
        files = (self.align(change) for change in changes if change.old)
        return Pool([file.before.lines[at] for file in files for at in file.removing])


class Moves:
    """The lines that the candidate adds to some files: where a line may have gone."""

    def __init__(self, files: Sequence[Alignment]) -> None:
        self.places = [(file, at) for file in files for at in file.adding]
        self.added = Pool([file.after.lines[at] for file, at in self.places])
        self.by_key: dict[str, list[tuple[Alignment, int]]] = {}
        for file, at in self.places:
            self.by_key.setdefault(file.after.keys[at], []).append((file, at))


class CandidateChanges:
    """The candidate's own changes, across all its files."""

    def __init__(self, contents: Contents, changes: Sequence[FileChange]) -> None:
        self._changes = changes
        self.file = cache(lambda change: contents.align(change, live_only=True))
        self.tokens = cache(self._tokens)
        self.moves_from = cache(self._moves_from)

    def _tokens(self, change: FileChange) -> tuple[Bag, Bag]:
        """Those of the lines that it removes from a file or places anew, and of those it adds."""
        file = self.file(change)
        old, new = file.before, file.after
        displaced = [i for i, j in file.kept.items() if old.runs_as(i) != new.runs_as(j)]
        removed = bag(plain(old.lines[at]) for at in (*file.removing, *displaced))
        return removed, bag(plain(new.lines[at]) for at in file.adding)

    def _moves_from(self, source: FileChange) -> Moves:
        """Into live files of its kind: not a note, and not a copy of it that is set aside."""
        file, kind = self.file(source), kind_of(source.old_path)
        alike = [x for x in self._changes if x.new and x != source and kind_of(x.path) == kind]
        live = [x for x in alike if x.old or not _is_a_backup(self.file(x).after, file)]
        return Moves([file, *map(self.file, live)])

    @cached_property
    def removals(self) -> dict[str, list[tuple[FileChange, Replacement, int]]]:
        """For each token, the replaced lines that held it, where the replacement has fewer."""
        found = defaultdict(list)
        for change in self._changes:
            for edit in (edit for edit in self.file(change).edits if edit.new):
                for at, tokens in zip(edit.old, edit.removed.bags, strict=True):
                    for token in (token for token in tokens if token in edit.lost):
                        found[token].append((change, edit, at))
        return found


def _is_a_backup(new: Text, file: Alignment) -> bool:
    """Whether a new file repeats another, which goes on without using it for that."""
    repeated = sum(key in file.before.count and key in file.after.count for key in new.keys)
    return 2 * repeated > len(new.keys) or (new.keys == file.before.keys and bool(file.kept))


class Versions:
    """A file as it was before the landing and after it, as it is now, and in the candidate."""

    def __init__(self, shared: SharedFile, contents: Contents, candidate: CandidateChanges) -> None:
        self.shared = shared
        self._contents, self._candidate = contents, candidate
        self.theirs = contents.align(shared.theirs)
        self.mine = candidate.file(shared.mine)
        if shared.theirs.new is None or (shared.takes_old_name and not shared.mine.old):
            self.theirs = Alignment(self.theirs.before, Text(Reading(b"")))
            self.mine = Alignment(Text(Reading(b"")), self.mine.after)
        self.before, self.after = self.theirs.before, self.theirs.after
        self.now, self.result = self.mine.before, self.mine.after

    @property
    def are_text(self) -> bool:
        theirs, mine = self.shared.theirs, self.shared.mine
        return all(map(self._contents.is_text, (theirs.old, theirs.new, mine.old, mine.new)))

    @property
    def moves(self) -> Moves:
        return self._candidate.moves_from(self.shared.mine)

    @property
    def taken_out(self) -> Pool:
        """The lines that the landing removed, from any file."""
        return self._contents.removed(self.shared.whole)

    @cached_property
    def since(self) -> Alignment:
        return Alignment(self.after, self.now)

    @cached_property
    def overall(self) -> Alignment:
        return Alignment(self.before, self.result)
