"""The versions of the files at which a candidate meets a landing."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from functools import cached_property

from gitsem.git.diff import FileChange, FileVersion
from gitsem.git.run import Git, Oid
from gitsem.lost_work.align import Alignment, Replacement, Text
from gitsem.lost_work.shared_files import SharedFile
from gitsem.lost_work.words import Bag, Pool, bag

_SNIFFED = 8000  # as git does, to tell a binary file
_TEXTS_KEPT = 16


class Contents:
    """Blobs, read in batches and parsed on demand."""

    def __init__(self, git: Git) -> None:
        self._git = git
        self._blobs: dict[Oid, bytes] = {}
        self._texts: dict[bytes, Text] = {}
        self._removed: dict[tuple[FileChange, ...], Pool] = {}

    def load(self, entries: Iterable[FileVersion | None]) -> None:
        ids = sorted({e.id for e in entries if e and e.is_file} - self._blobs.keys())
        self._blobs |= zip(ids, (blob or b"" for blob in self._git.blobs(ids)), strict=True)

    def is_text(self, entry: FileVersion | None) -> bool:
        return entry is None or (entry.is_file and b"\0" not in self._blobs[entry.id][:_SNIFFED])

    def text(self, entry: FileVersion | None) -> Text:
        content = self._blobs[entry.id] if entry and self.is_text(entry) else b""
        self._texts[content] = found = self._texts.pop(content, None) or Text(content)
        if len(self._texts) > _TEXTS_KEPT:
            del self._texts[next(iter(self._texts))]
        return found

    def align(self, change: FileChange) -> Alignment:
        return Alignment(self.text(change.old), self.text(change.new))

    def removed(self, changes: tuple[FileChange, ...]) -> Pool:
        """The lines that these changes take out."""
        if changes not in self._removed:
            self.load(entry for c in changes if c.old for entry in (c.old, c.new))
            files = (self.align(change) for change in changes if change.old)
            self._removed[changes] = Pool([f.before.lines[at] for f in files for at in f.removing])
        return self._removed[changes]


class CandidateChanges:
    """The candidate's own changes, across all its files."""

    def __init__(self, contents: Contents, changes: Sequence[FileChange]) -> None:
        self._contents = contents
        self._changes = changes
        self._aligned: dict[FileChange, Alignment] = {}
        self._tokens: dict[FileChange, tuple[Bag, Bag]] = {}

    def file(self, change: FileChange) -> Alignment:
        if change not in self._aligned:
            self._contents.load((change.old, change.new))
            self._aligned[change] = self._contents.align(change)
        return self._aligned[change]

    def tokens(self, change: FileChange) -> tuple[Bag, Bag]:
        """Those of the lines that it removes from a file, and of those that it adds."""
        if change not in self._tokens:
            file = self.file(change)
            removed = bag(file.before.lines[at] for at in file.removing)
            self._tokens[change] = removed, bag(file.after.lines[at] for at in file.adding)
        return self._tokens[change]

    @cached_property
    def files(self) -> dict[FileChange, Alignment]:
        self._contents.load(e for change in self._changes for e in (change.old, change.new))
        return {change: self.file(change) for change in self._changes}

    @cached_property
    def places(self) -> list[tuple[Alignment, int]]:
        """Where each line of `added` is."""
        return [(file, at) for file in self.files.values() for at in file.adding]

    @cached_property
    def added(self) -> Pool:
        return Pool([file.after.lines[at] for file, at in self.places])

    @cached_property
    def added_keys(self) -> Counter[str]:
        return Counter(file.after.keys[at] for file, at in self.places)

    @cached_property
    def removals(self) -> dict[str, list[tuple[FileChange, Replacement, int]]]:
        """For each token, the replaced lines that held it, where the replacement has fewer."""
        found = defaultdict(list)
        for change, file in self.files.items():
            for edit in (edit for edit in file.edits if edit.new):
                for at, tokens in zip(edit.old, edit.removed.bags, strict=True):
                    for token in (token for token in tokens if token in edit.lost):
                        found[token].append((change, edit, at))
        return found


class Versions:
    """A file as it was before the landing and after it, as it is now, and in the candidate."""

    def __init__(self, shared: SharedFile, contents: Contents, candidate: CandidateChanges) -> None:
        self.shared = shared
        self._contents = contents
        self.theirs = contents.align(shared.theirs)
        self.mine = candidate.file(shared.mine)
        if shared.theirs.new is None or (shared.takes_old_name and not shared.mine.old):
            self.theirs = Alignment(self.theirs.before, Text(b""))
            self.mine = Alignment(Text(b""), self.mine.after)
        self.before, self.after = self.theirs.before, self.theirs.after
        self.now, self.result = self.mine.before, self.mine.after

    @property
    def are_text(self) -> bool:
        theirs, mine = self.shared.theirs, self.shared.mine
        return all(map(self._contents.is_text, (theirs.old, theirs.new, mine.old, mine.new)))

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
