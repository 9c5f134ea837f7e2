"""Pushing a branch that has passed, and opening its pull request."""

import os
import tempfile
from collections.abc import Sequence
from typing import BinaryIO

from gitsem import text
from gitsem.accord import overrides, records
from gitsem.errors import Hint, Refusal
from gitsem.gate import environment, process
from gitsem.gate.worktree import Scratch
from gitsem.git import log, naming
from gitsem.git.log import Commit
from gitsem.git.refs import Overtaken, RefUpdate, update_refs
from gitsem.git.replay import Committer
from gitsem.git.run import Oid
from gitsem.landing import progress
from gitsem.landing.build import combine
from gitsem.landing.checks import checklist
from gitsem.landing.publish import after_landing
from gitsem.landing.pull_request import description, offered
from gitsem.landing.queue import Entry, Problem, Result
from gitsem.landing.target_view import Scene
from gitsem.store import landings, ledger
from gitsem.store.landings import Landing
from gitsem.store.session import Session

_SECONDS = 600  # for each command


def glance(session: Session, entry: Entry) -> Sequence[Problem]:
    """What can be said without a test run, and so without the queue."""
    repo = session.repo
    scene = Scene(session, Scratch(repo, "check"), repo.target, session.config, lambda: None)
    scene.merging = repo.here.git
    built = combine.build(scene, entry, repo.target.tip)
    if isinstance(built, Problem):
        return [built]
    if built.commit == built.base:
        return []
    link = checklist.judge(scene, built, [])
    trailers = overrides.by_trailer(repo.git, entry.agent, _lasting(built.commits))
    stated = {(o.to, o.text) for o in trailers}
    unstated = [o.to for o, _ in link.lifted if o.paths is None and (o.to, o.text) not in stated]
    if not unstated:
        return link.problems
    whom = text.listed(sorted({*unstated}))
    lines = [f"no commit that changes a file mentions its override of {whom}, as CI needs"]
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
                return after_landing.bounce(session, entry, scene.onto.tip, [problem])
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
        return after_landing.conclude(session, entry, "failed", failure)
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
    if tip != entry.source:
        remarks.append("a commit's message was amended, to carry the override as a trailer")
    return after_landing.conclude(
        session, entry, "proposed", Result(tip, result.base, remarks=remarks)
    )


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
    pull = text.command("git", "pull", *how, remote, naming.on_remote(git, entry.branch))
    return Problem("conflict", lines, hints=[Hint("take them in:", pull)])


def _lasting(commits: Sequence[Commit]) -> list[Commit]:
    """Those that outlast GitHub's "Rebase and merge", which drops merges and empty commits."""
    return [commit for commit in commits if commit.paths and len(commit.parents) == 1]


def _missing_trailers(commits: Sequence[Commit], noted: Sequence[Landing]) -> list[str]:
    """The overrides that no lasting commit mentions."""
    due = [
        overrides.trailer(o["to"], o["covers"], o["text"])
        for landing in noted
        for o in landing.overrides
        if not o["id"].startswith(("revert", "trailer"))
    ]
    due += [line for commit in commits for line in overrides.trailer_lines(commit.message)]
    said = "\n".join(commit.message for commit in _lasting(commits))
    return [line for line in dict.fromkeys(due) if line not in said]


def _with_trailers(scene: Scene, entry: Entry, noted: Sequence[Landing]) -> Oid:
    """The tip to push. Missing trailers are added to the newest commit that changes a file."""
    repo, git = scene.session.repo, scene.git
    commits = log.commits(git, [entry.source, f"^{scene.onto.tip}"])
    if not (missing := _missing_trailers(commits, noted)):
        return entry.source
    # Of a merge's two sides, the first is the branch's own.
    by_id, line = {commit.id: commit for commit in commits}, []
    commit = by_id.get(entry.source)
    while commit:
        line.append(commit)
        commit = by_id.get(commit.parents[0]) if commit.parents else None
    carrier = (_lasting(line) or line)[0]
    message = git.text(
        "interpret-trailers",
        "--no-divider",
        "--if-exists=add",
        *(f"--trailer={trailer}" for trailer in missing),
        stdin=os.fsencode(f"{carrier.message.strip()}\n"),
    )

    owner = scene.session.member(entry.worktree)
    signer = owner.worktree.git if owner and owner.worktree.present() else git
    signs = signer.text("config", "--type=bool", "commit.gpgsign", ok=(0, 1)) == "true"
    # CI tells what is concurrent by author dates, so the date stays.
    date = git.text("rev-list", "-1", "--no-commit-header", "--format=%aI", carrier.id, "--")
    dated = signer.using({"GIT_AUTHOR_DATE": date}, ["i18n.commitEncoding=UTF-8"])
    committer = Committer(dated, sign=signs)
    tip = committer.commit(git.tree(carrier.id), carrier.parents, carrier.id, message)
    for later in reversed(line[: line.index(carrier)]):
        tip = committer.commit(git.tree(later.id), [tip, *later.parents[1:]], later.id)
    if repo.tip(entry.branch):  # the tree is the same, so its files and index stay right
        try:
            update = RefUpdate(f"refs/heads/{entry.branch}", tip, entry.source)
            update_refs(git, [update], "commit (amend): declare an override")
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
