"""Pushing a branch that has passed, and opening its pull request."""

import os
import tempfile
from collections.abc import Sequence
from typing import BinaryIO

from gitsem import text
from gitsem.accord import offered, overrides, records
from gitsem.errors import Hint, Refusal
from gitsem.git import log
from gitsem.git.refs import Overtaken, RefUpdate, update_refs
from gitsem.git.replay import Committer
from gitsem.git.run import Oid
from gitsem.landing import candidate, description, environment, judge, outcome, process, progress
from gitsem.landing.entries import Entry, Problem, Result
from gitsem.landing.scene import Scene
from gitsem.landing.scratch import Scratch
from gitsem.store import landings, ledger
from gitsem.store.landings import Landing
from gitsem.store.session import Session

_SECONDS = 600  # for each command


def glance(session: Session, entry: Entry) -> Sequence[Problem]:
    """What can be said without a test run, and so without the queue."""
    repo = session.repo
    scene = Scene(session, Scratch(repo, "check"), repo.target, session.config, lambda: None)
    scene.merging = repo.here.git
    built = candidate.build(scene, entry, repo.target.tip)
    if isinstance(built, Problem):
        return [built]
    if built.commit == built.base:
        return []
    link = judge.judge(scene, built, [])
    stated = {(o.to, o.text) for o in overrides.by_trailer(repo.git, entry.agent, built.commits)}
    unstated = [o.to for o, _ in link.lifted if o.paths is None and (o.to, o.text) not in stated]
    if not unstated:
        return link.problems
    lines = [f"no commit mentions its override of {text.listed(sorted({*unstated}))}, as CI needs"]
    hint = Hint("add the trailer, and push:", text.command("git", "land", entry.branch))
    return [*link.problems, Problem("lost-work", lines, hints=[hint])]


def propose(scene: Scene, entry: Entry, result: Result) -> None:
    session = scene.session
    noted = [landings.from_record(record) for record in result.records]
    try:
        with progress.testing(session, [entry]) as output:
            host = _Host(scene, entry, output)
            theirs = host.tip()
            if theirs and (problem := _would_drop(scene, entry, host.remote, theirs)):
                return outcome.bounce(session, entry, scene.onto.tip, [problem])
            tip = _with_trailers(scene, entry, noted)
            host.push(tip, theirs)
            remarks = [f"pushed to {host.remote}/{entry.branch}"]
            if theirs and entry.branch in offered.proposals(session):
                remarks.append("it was proposed before, so nothing was opened")
            elif scene.settings.land_propose:
                remarks += host.open(noted)
            else:
                remarks.append("land.propose is not set, so open the pull request yourself")
    except Refusal as refusal:
        failure = Result(error=(refusal.exit_code, refusal.reason, refusal.message))
        return outcome.conclude(session, entry, "failed", failure)
    record = ledger.new_record(
        "proposed",
        agent=entry.agent,
        branch=entry.branch,
        source=tip,
        intent=entry.intent,
        ended_pins=noted[-1].ended_pins if noted else [],
    )
    earlier = ("proposed", entry.branch)
    records.add(
        session.repo, entry.agent, record, lambda r: (r.get("kind"), r.get("branch")) == earlier
    )
    remarks += ["a commit was added, to carry the override as a trailer"] * (tip != entry.source)
    return outcome.conclude(session, entry, "proposed", Result(tip, result.base, remarks=remarks))


def _would_drop(scene: Scene, entry: Entry, remote: str, theirs: Oid) -> Problem | None:
    """A rebased branch is pushed by force, but only over commits that it has had itself."""
    git, target = scene.git, scene.onto.tip
    had = [entry.source, target, *log.past_tips(git, f"refs/heads/{entry.branch}")]
    new = log.commits(git, [theirs, *(f"^{commit}" for commit in had)])
    if git.resolve(theirs) and not new:
        return None
    own = {(c.authored, c.message) for c in log.commits(git, [entry.source, f"^{target}"])}
    rebased_there = any((c.authored, c.message) in own for c in new)
    how = ["--rebase"] if rebased_there else ["--no-rebase", "--no-edit"]
    lines = [f"{remote}'s {entry.branch} has commits that were never on this branch"]
    pull = text.command("git", "pull", *how, remote, entry.branch)
    return Problem("conflict", lines, hints=[Hint("take them in:", pull)])


def _with_trailers(scene: Scene, entry: Entry, noted: Sequence[Landing]) -> Oid:
    """The tip to push. An override that no commit mentions gets an empty commit of its own."""
    repo, git = scene.session.repo, scene.git
    said = "\n".join(c.message for c in log.commits(git, [entry.source, f"^{scene.onto.tip}"]))
    declared = [
        o for x in noted for o in x.overrides if not o["id"].startswith(("revert", "trailer"))
    ]
    trailers = [overrides.trailer(o["to"], o["covers"], o["text"]) for o in declared]
    if not (missing := [line for line in trailers if line not in said]):
        return entry.source
    whom = text.listed(list(dict.fromkeys(o["to"] for o in declared)))
    message = "\n".join([f"Override the work of {whom}", "", "Why: both cannot hold", *missing])
    owner = scene.session.member(entry.worktree)
    signer = owner.worktree.git if owner and owner.worktree.present() else git
    signs = signer.text("config", "--type=bool", "commit.gpgsign", ok=(0, 1)) == "true"
    tip = Committer(signer, sign=signs).commit(
        git.tree(entry.source), [entry.source], entry.source, message
    )
    if repo.tip(entry.branch):  # the tree is the same, so its files and index stay right
        try:
            update = RefUpdate(f"refs/heads/{entry.branch}", tip, entry.source)
            update_refs(git, [update], "commit: declare an override")
        except Overtaken:
            raise Refusal(
                f"{entry.branch} has moved since it was checked", reason="conflict"
            ) from None
    return tip


class _Host:
    """The remote and the `propose` command, reached with the environment of whoever asked."""

    def __init__(self, scene: Scene, entry: Entry, output: BinaryIO) -> None:
        session, settings = scene.session, scene.session.repo.settings
        self._scene, self._entry, self._output = scene, entry, output
        self._ref = f"refs/heads/{entry.branch}"
        self.remote = (
            settings.get(f"branch.{entry.branch}.pushremote")
            or settings.get("remote.pushdefault")
            or scene.onto.remote
        )
        owner = session.member(entry.worktree)
        here = owner.worktree if owner and owner.worktree.present() else session.repo.worktrees[0]
        self._folder = here.path
        self._env = environment.kept(session.db.folder, entry.id) | {"GIT_TERMINAL_PROMPT": "0"}

    def tip(self) -> Oid | None:
        git = self._scene.git
        url = git.text("remote", "get-url", "--push", "--", self.remote, ok=(0, 2)) or self.remote
        listed = self._run("push", text.command("git", "ls-remote", "--", url, self._ref))
        rows = (line.split("\t") for line in listed)
        return next((Oid(row[0]) for row in rows if row[1:] == [self._ref]), None)

    def push(self, tip: Oid, old: Oid | None) -> None:
        """The user's own pre-push hook runs, as LFS needs it. gitsem's stands down."""
        lease = f"--force-with-lease={self._ref}:{old or ''}"
        command = text.command("git", "push", lease, "--", self.remote, f"{tip}:{self._ref}")
        self._run("push", command, GITSEM_INTERNAL="1")

    def open(self, noted: Sequence[Landing]) -> list[str]:
        """The words travel in variables and a file, never in the command."""
        entry = self._entry
        with tempfile.NamedTemporaryFile(prefix="gitsem-", suffix=".md") as file:
            file.write(os.fsencode(description.body(noted)))
            file.flush()
            said = self._run(
                "propose",
                f'exec <"$GITSEM_DESCRIPTION"\n{self._scene.settings.land_propose}',
                GITSEM_DESCRIPTION=file.name,
                GITSEM_TITLE=text.clean(noted[-1].goal if noted else entry.intent)[:200],
                GITSEM_BRANCH=entry.branch,
                GITSEM_TARGET=self._scene.onto.branch,
            )
        return _set_off(said[-3:])

    def _run(self, step: str, command: str, **more: str) -> list[str]:
        ran = process.run(
            command, self._folder, self._env | more, _SECONDS, self._output, lambda: None
        )
        said = [line for line in ran.tail.splitlines() if line.strip()]
        if ran.code != 0:
            what = f"pushing to {self.remote}" if step == "push" else "after its push, land.propose"
            how = "ran out of time" if ran.code is None else "failed"
            opening = f"{self._entry.branch} passed its checks, but {what} {how}"
            raise Refusal("\n".join([opening, *_set_off(said[-10:])]), reason=f"{step}-failed")
        return said


def _set_off(output: Sequence[str]) -> list[str]:
    return [f"| {text.output_line(line)[:240]}" for line in output]
