"""Commits, with their messages and the paths they change."""

import os
import re
import zlib
from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

from gitsem.git import diff
from gitsem.git.run import Git, Oid, is_id
from gitsem.git.trees import TreeEntry

LOG = ("log", "-z", "--no-show-signature", "--encoding=UTF-8", "--no-notes", "--no-follow")
_MOST_PATHS = 200  # on one command line
_FEW_PAIRS = 8  # for more, one process is quicker than reading their trees


class Commit(NamedTuple):
    id: Oid
    parents: tuple[Oid, ...]
    authored: int
    message: str
    paths: tuple[str, ...]  # none for a merge

    @property
    def subject(self) -> str:
        return self.message.partition("\n")[0]

    @property
    def mark(self) -> str:
        """A key that a rebase or a cherry-pick leaves as it was. It is stored."""
        return f"{self.authored} {zlib.crc32(os.fsencode(self.message.strip())):08x}"


def commits(git: Git, revisions: Sequence[str]) -> list[Commit]:
    """What `git log REVISIONS` lists, children before parents. Unknown ids are passed over."""
    if not _are_fixed(git, revisions):
        return _listed(git, revisions, "--topo-order")
    question = ("commits", *sorted(set(revisions)))
    return list(git.objects.remembered(question, lambda: _listed(git, revisions, "--topo-order")))


def _are_fixed(git: Git, revisions: Sequence[str]) -> bool:
    """Whether they are a few ids of commits that exist, and so always list the same."""
    names = [revision.removeprefix("^") for revision in revisions]
    return len(names) < 10 and all(is_id(name) and git.resolve(name) for name in names)


def touching(
    git: Git, revisions: Sequence[str], paths: Sequence[str], *, most: int = -1
) -> list[Commit]:
    """The newest commits that change any of these paths, without merges and first commits."""
    if not paths:
        return []
    few = [f":(top,literal){path}" for path in paths] if len(paths) <= _MOST_PATHS else []
    options = ("--full-history", "--min-parents=1", "--max-parents=1", f"--max-count={most}")
    return _listed(git, revisions, *options, "--", *few)


def reverting(git: Git, revisions: Sequence[str]) -> list[Commit]:
    """The commits whose message says that they revert another, newest first."""
    return _listed(git, revisions, "--topo-order", "--grep=^This reverts commit ")


def _listed(git: Git, revisions: Sequence[str], *options: str) -> list[Commit]:
    form = ("--format=%x00%H %P%x00%at%x00%B", "--name-only", "--no-renames")
    fields = git.fields(
        *LOG, *form, "--ignore-missing", "--stdin", *options, stdin=_lines(revisions)
    )
    found, at = [], 0
    while at < len(fields):
        ids, authored, message = fields[at + 1 : at + 4]
        end = at + 4
        while end < len(fields) and fields[end]:
            end += 1
        paths = fields[at + 4 : end]
        paths[:1] = [path.removeprefix("\n") for path in paths[:1]]
        first, *parents = map(Oid, ids.split())
        found.append(Commit(first, tuple(parents), int(authored or 0), message, tuple(paths)))
        at = end
    return found


def reachable(known: Mapping[Oid, Commit], tip: Oid | None) -> dict[Oid, Commit]:
    """Those of `known` that `tip` contains, in their order."""
    seen, todo = set(), [tip] if tip else []
    while todo:
        if (id_ := todo.pop()) in known and id_ not in seen:
            seen.add(id_)
            todo += known[id_].parents
    return {id_: commit for id_, commit in known.items() if id_ in seen}


def past_tips(git: Git, ref: str, most: int = 500) -> list[Oid]:
    """Where the ref has pointed, by its reflog, newest first."""
    return [commit for commit, _ in reflog(git, ref, most)]


def reflog(git: Git, ref: str, most: int = 100_000) -> list[tuple[Oid, str]]:
    """Where the ref has pointed, newest first, each with what moved it there."""
    listed = git.fields(*LOG, "-g", f"-{most}", "--format=%H %gs", ref, "--", ok=(0, 128))
    entries = (entry.partition(" ") for entry in listed)
    return [(Oid(commit), how) for commit, _, how in entries]


def paths_of(found: Iterable[Commit]) -> set[str]:
    return {path for commit in found for path in commit.paths}


def changes_between(
    git: Git, pairs: Sequence[tuple[Oid, Oid]], paths: Sequence[str] = ()
) -> list[dict[str, TreeEntry | None]]:
    """What each (old, new) changes. A deleted path has no entry."""
    if len(pairs) <= _FEW_PAIRS and not paths and all(old for old, _ in pairs):
        each = (diff.entries_changed(git, old, new) for old, new in pairs)
        return [{path: after for path, (_, after) in changes.items()} for changes in each]
    listed = diff.changes(git, pairs, paths, renames=False)
    return [{change.path: change.new for change in changes} for changes in listed]


def only_added_to(git: Git, pairs: Sequence[tuple[Oid, Oid]]) -> list[list[str]]:
    """For each (old, new), the text files that gain lines and lose none, and keep their mode.

    A new file counts only if none is deleted, since it may be that one, renamed and cut.
    """
    request = "".join(f"{new} {old}\n" for old, new in pairs).encode()
    listing = ("diff-tree", "--stdin", "--always", "-r", "-z", "--raw", "--numstat", "--no-renames")
    fields = iter(git.fields(*listing, stdin=request))
    found: list[list[str]] = []
    modes: dict[str, list[str]] = {}  # before and after
    deletes_a_file = False
    for field in fields:
        if field.startswith(":"):
            modes[next(fields)] = field[1:].split()[:2]
            deletes_a_file = deletes_a_file or field.endswith("D")
        elif "\t" in field:  # these follow all of the pair's raw records
            added, removed, path = field.split("\t", 2)
            before, after = modes[path]
            is_new = before == "000000" and not deletes_a_file
            is_same_file = after.startswith("100") and (before == after or is_new)
            if is_same_file and removed == "0" != added:
                found[-1].append(path)
        else:
            found.append([])
            modes, deletes_a_file = {}, False
    return found


def reverted(commit: Commit) -> list[str]:
    """The commits that `git revert` named in the message."""
    return re.findall(r"^This reverts commit ([0-9a-f]{7,64})\b", commit.message, re.MULTILINE)


def ids(
    git: Git,
    revisions: Sequence[str],
    *,
    most: int | None = None,
    first_parent: bool = False,
    paths: Sequence[str] = (),
) -> list[Oid]:
    """What `commits` lists, as ids alone, newest first."""
    options = [*([f"-{most}"] if most else []), *(["--first-parent"] if first_parent else [])]
    return _ids(git, revisions, *options, "--", *(f":(top,literal){path}" for path in paths))


def descendants(git: Git, commit: Oid, tips: Sequence[str]) -> list[Oid]:
    """The commits between it and the tips, children first."""
    return _ids(git, [*tips, f"^{commit}"], "--ancestry-path", "--topo-order")


def graph(git: Git, revisions: Sequence[str]) -> dict[Oid, list[Oid]]:
    """The parents of each commit, children first. An unknown id is an error."""
    listing = git.text("rev-list", "--topo-order", "--parents", "--stdin", stdin=_lines(revisions))
    rows = ([Oid(word) for word in line.split()] for line in listing.splitlines())
    return {commit: parents for commit, *parents in rows}


def is_on_a_remote(git: Git, commit: Oid, branch: str = "*") -> bool:
    """Whether some remote's branch of that name has it, as last fetched."""
    lacked = git.attempt("rev-list", "-1", commit, "--not", f"--remotes=*/{branch}", "--")
    return lacked.returncode == 0 and not lacked.stdout


def newest_subject(git: Git, revisions: Sequence[str], paths: Sequence[str] = ()) -> str:
    """That of the newest commit which is no merge, if there is one."""
    found = _listed(git, revisions, "-1", "--no-merges", "--", *paths)
    return found[0].subject if found else ""


def with_trailer(git: Git, revisions: Sequence[str], *keys: str) -> list[Commit]:
    return _listed(git, revisions, "-i", *(f"--grep=^{key}:" for key in keys))


def recent_paths(git: Git, tip: Oid, *, days: int, most: int) -> list[str]:
    """Each path as often as it was changed."""
    found = _listed(git, [tip], f"--since={days}.days", f"-{most}", "--no-merges")
    return [path for commit in found for path in commit.paths]


def made_on(git: Git, refs: Sequence[str], most: int) -> list[tuple[str, Commit]]:
    """The commits that were made on these refs, by their reflogs. They have no paths."""
    options = ("--walk-reflogs", "--grep-reflog=^commit", "--format=%gD %H %at%n%B", f"-{most}")
    found = []
    for field in git.fields(*LOG, *options, "--ignore-missing", "--stdin", stdin=_lines(refs)):
        head, _, message = field.partition("\n")
        entry, id_, authored = head.rsplit(" ", 2)
        found.append((entry.rpartition("@{")[0], Commit(Oid(id_), (), int(authored), message, ())))
    return found


def resolved_by_hand(git: Git, merges: Sequence[Oid]) -> set[str]:
    """The paths at which these merges differ from what git alone makes of them."""
    options = ("--no-walk", "--remerge-diff", "--name-only", "--format=", "--stdin")
    return {path.strip("\n") for path in git.fields(*LOG, *options, stdin=_lines(merges))}


def ssh_signers(git: Git, signed: Sequence[Oid], allowed_signers: str) -> dict[Oid, str]:
    """The principal behind each good signature. An OpenPGP key's owner chooses its own name."""
    git = git.using(config=[f"gpg.ssh.allowedSignersFile={allowed_signers}"])
    options = ("--no-walk", "--format=%H %G? %GK %GS", "--stdin")
    split = (line.split(" ", 3) for line in git.fields(*LOG, *options, stdin=_lines(signed)))
    return {Oid(c): who for c, state, key, who in split if state == "G" and "SHA256:" in key}


def _ids(git: Git, revisions: Sequence[str], *options: str) -> list[Oid]:
    listed = git.text("rev-list", "--ignore-missing", "--stdin", *options, stdin=_lines(revisions))
    return list(map(Oid, listed.split()))


def _lines(items: Iterable[str]) -> bytes:
    return os.fsencode("".join(f"{item}\n" for item in items))
