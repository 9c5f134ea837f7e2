"""[regenerate]: making a conflicted file again, with the versions that each side chose."""

import os
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from gitsem.gate.run import Gate, GateResult
from gitsem.git import trees
from gitsem.git.merge import Merge, commit_tree, merge_lines
from gitsem.git.run import Git, Oid
from gitsem.landing.build.candidate import Divergence
from gitsem.lock_files import choices, joining, reading


class Sides(NamedTuple):
    """One file's three versions. None stands for no file."""

    base: bytes | None
    target: bytes | None
    branch: bytes | None


class Regenerated(NamedTuple):
    tree: Oid | None = None
    failure: Sequence[str] = ()


def with_both_sides(git: Git, merged: Merge, path: str, sides: Sides) -> bytes | None:
    """What a command should start from: the target's file, unless the branch chose versions."""
    base, target, branch = (content or b"" for content in sides)
    if not (target and choices.made(reading.read(path, base), reading.read(path, branch))):
        return sides.target
    if path.endswith("pnpm-lock.yaml"):  # pnpm joins the two sides of a conflict itself
        return git.blobs([f"{merged.tree}:{path}"])[0]
    return joining.joined(path, base, target, branch) or merge_lines(git, target, base, branch)


def run(gate: Gate, merged: Merge, divergence: Divergence) -> Regenerated:
    """Try each start until no version is lost. Failing that, take the first that the tool accepts.

    The checks then say what it loses, and an override can lift that.
    """
    git, paths, onto = gate.git, merged.paths, divergence.onto
    commits = (divergence.base, onto, divergence.request.source)
    files = {path: Sides(*git.blobs([f"{x}:{path}" for x in commits])) for path in paths}
    starts = [{path: with_both_sides(git, merged, path, x) for path, x in files.items()}]
    if starts[0] != (of_target := {path: sides.target for path, sides in files.items()}):
        starts += [of_target, {path: sides.branch for path, sides in files.items()}]
    commands = list(dict.fromkeys(gate.settings.regenerators(paths).values()))
    results = []
    for start in starts:
        tree = trees.with_contents(git, merged.tree, start)
        made = gate.regenerate(commit_tree(git, tree, [onto]), commands, paths)
        if isinstance(made, GateResult):
            results.append(Regenerated(failure=made.failure))
            continue
        contents = dict(zip(paths, git.blobs([f"{made}:{path}" for path in paths]), strict=True))
        results.append(Regenerated(_without_scratch_name(gate, made, contents, files)))
        if not any(_loses_a_version(path, files[path], contents[path]) for path in paths):
            return results[-1]
    return next((result for result in results if result.tree), results[len(results) // 2])


def _loses_a_version(path: str, sides: Sides, made: bytes | None) -> bool:
    base, target, branch, result = (reading.read(path, content) for content in (*sides, made))
    return any(choices.lost(base, side, result) for side in (target, branch))


def _without_scratch_name(
    gate: Gate, tree: Oid, contents: Mapping[str, bytes | None], files: Mapping[str, Sides]
) -> Oid:
    """A tool may write its folder into the file, as npm does for a project with no name."""
    scratch, checkout = gate.scratch.path, gate.session.repo.worktrees[0].path
    name = os.fsencode(os.path.basename(scratch))

    def mended(line: bytes, old: Sequence[bytes]) -> bytes:
        line = line.replace(os.fsencode(scratch), os.fsencode(checkout))
        before, found, after = line.partition(name)
        if not found:
            return line
        as_it_was = (x for x in old if x.startswith(before) and x.endswith(after))
        return next(as_it_was, before + os.fsencode(os.path.basename(checkout)) + after)

    edits = {}
    for path, content in contents.items():
        if content and name in content:
            old = (files[path].target or b"").splitlines(keepends=True)
            edits[path] = b"".join(mended(x, old) for x in content.splitlines(keepends=True))
    return trees.with_contents(gate.git, tree, edits) if edits else tree
