"""land.resolve: the user's own command for the conflicts that are left, and our checks on it.

It may be slow, so it runs in a lane of its own. That lane stores the answer, and the request
then goes back to its own lane, which finds it.
"""

import contextlib
import hashlib
import json
import os
import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from gitsem import config, files, text
from gitsem.accord import signing
from gitsem.claims import hot
from gitsem.claims.scopes import Scope
from gitsem.gate.run import Gate
from gitsem.git import diff, markers, trees
from gitsem.git.merge import Merge, commit_tree
from gitsem.git.trees import TreeEntry
from gitsem.git.working_tree import own, unmerged
from gitsem.landing.build import brief
from gitsem.landing.build.candidate import Divergence
from gitsem.landing.target_view import TargetView
from gitsem.store.landing_note import Landing

_KEPT_ANSWERS = 200
_LONGEST_LIST = 100_000  # bytes; Linux starts no program with a variable of over 128 KiB


class Answer(NamedTuple):
    resolved: dict[str, TreeEntry]
    failure: Sequence[str] = ()


class Conflict(NamedTuple):
    """What the resolver is asked."""

    divergence: Divergence
    merged: Merge
    paths: Sequence[str]


def out_of_bounds(view: TargetView, conflict: Conflict) -> list[str]:
    """The conflicted files that never go to the resolver: they are the rules, or judge it."""
    landings = (*conflict.divergence.lacked, *view.landings_with_acceptance_tests)
    pinned = {test.path for landing in landings for test in landing.tests}
    ignore_case, text_conflicts = view.session.repo.ignore_case, conflict.merged.text_conflicts
    return [
        path
        for path in conflict.paths
        if path in (config.FILE, signing.SIGNERS)
        or path in pinned
        or path not in text_conflicts  # there, every answer drops one side
        or hot.touched(view.settings, [Scope(path)], ignore_case)
    ]


def known_answer(view: TargetView, conflict: Conflict) -> Answer | None:
    """A resolution holds while the files' versions do; a failure, while both tips do."""
    with contextlib.suppress(FileNotFoundError):
        stored = json.loads(_answer_file(view, conflict).read_bytes())
        if stored["failure"]:
            is_current = stored["onto"] == conflict.divergence.onto
            return Answer({}, stored["failure"]) if is_current else None
        resolved = {path: TreeEntry(mode, blob) for path, mode, blob in stored["resolved"]}
        if all(view.git.resolve(entry.blob, "blob") for entry in resolved.values()):
            return Answer(resolved)
    return None


def ask(view: TargetView, gate: Gate, conflict: Conflict) -> Answer:
    """Run the resolver, check what it did, and store the answer."""
    answer = _run(view, gate, conflict)
    if not answer.failure and (fault := _fault(view, conflict, answer)):
        answer = Answer({}, [f"the resolver's result was not used: {fault[0]}", *fault[1:]])
    stored = {
        "onto": conflict.divergence.onto,
        "failure": answer.failure,
        "resolved": [[path, x.mode, x.blob] for path, x in answer.resolved.items()],
    }
    file = _answer_file(view, conflict)
    file.parent.mkdir(exist_ok=True)
    for old in sorted(file.parent.iterdir(), key=os.path.getmtime)[:-_KEPT_ANSWERS]:
        old.unlink()
    files.write_atomically(str(file), json.dumps(stored).encode())
    return answer


def _answer_file(view: TargetView, conflict: Conflict) -> Path:
    versions = [(path, conflict.merged.text_conflicts[path].blobs) for path in conflict.paths]
    source = conflict.divergence.request.source
    question = json.dumps([view.settings.land_resolve, source, versions])
    name = hashlib.sha256(question.encode()).hexdigest()[:32]
    return Path(view.session.repo.state_dir, "resolutions", name)


def _run(view: TargetView, gate: Gate, conflict: Conflict) -> Answer:
    divergence, merged, scratch = conflict.divergence, conflict.merged, gate.scratch
    listing = "\n".join(conflict.paths)
    if len(os.fsencode(listing)) > _LONGEST_LIST:
        files_named = f"the names of {len(conflict.paths):,} conflicted files"
        limit = f"the {_LONGEST_LIST:,} bytes that GITSEM_CONFLICTS may hold"
        return Answer({}, [f"the resolver was not run: {files_named} are more than {limit}"])
    if failed := gate.set_up(conflict.divergence.onto):
        return Answer({}, ["the resolver was not run:", *failed.failure])
    others = [path for path in merged.paths if path not in conflict.paths]
    own.force_files_to(scratch.git, merged.tree)
    before = scratch.snapshot(merged.tree)
    unmerged.enter(scratch.worktree, merged.without(others), divergence.request.source, "Merge")
    words = brief.markdown(view.git, divergence, merged, conflict.paths)
    with tempfile.NamedTemporaryFile(prefix="gitsem-", suffix=".md") as file:
        file.write(os.fsencode(words))
        file.flush()
        # An agent's hooks would claim the files, and refuse it those that others hold.
        more_env = {"GITSEM_CONFLICTS": listing, "GITSEM_HOOK_OFF": "1"}
        failed = gate.run_tool("resolver", view.settings.land_resolve, more_env, stdin=file.name)
    if failed:
        return Answer({}, failed.failure)

    after = scratch.snapshot(merged.tree)
    if strays := sorted(set(diff.changed_paths(view.git, before, after)) - set(conflict.paths)):
        fault = f"it changed {text.listed(strays)}, which had no conflict"
        return Answer({}, [f"the resolver's result was not used: {fault}"])
    return Answer(trees.entries(view.git, after, conflict.paths))


def _fault(view: TargetView, conflict: Conflict, answer: Answer) -> list[str]:
    """What is wrong with a resolution, if anything."""
    git, divergence = view.git, conflict.divergence
    onto, request = divergence.onto, divergence.request
    kept = [path for path, entry in answer.resolved.items() if entry.mode.startswith("100")]
    if gone := sorted(set(conflict.paths) - set(kept)):
        return [f"it removed {text.listed(gone)}"]
    result = commit_tree(git, trees.edited(git, conflict.merged.tree, answer.resolved), [onto])
    if marked := [path for path in markers.added(git, onto, result) if path in conflict.paths]:
        return [f"it left conflict markers in {text.listed(marked)}"]

    # Slow to import, as checks/lost_work.py says.
    from gitsem.lost_work import strays
    from gitsem.lost_work.losses import find

    for name, tip in ((view.onto.name, onto), (request.branch, request.source)):
        side = Landing(
            commit=tip, base=divergence.base, source=tip, agent=name, branch=name, intent=""
        )
        verdicts = find(
            git, tip, result, [side], [], lambda _, path, __: path not in conflict.paths
        )
        for loss in verdicts.lost:
            return [f"it drops the work of {name} in {text.shown(loss.path)}", *_shown(loss.lines)]
    for path in conflict.paths:
        before, after = git.blobs([f"{conflict.merged.tree}:{path}", answer.resolved[path].blob])
        if lines := strays.find(before or b"", after or b""):
            return [f"it changed lines outside the conflict in {text.shown(path)}", *_shown(lines)]
    return []


def _shown(lines: Sequence[str]) -> list[str]:
    return [f"  | {text.output_line(line)[:160]}" for line in lines[:5]]
