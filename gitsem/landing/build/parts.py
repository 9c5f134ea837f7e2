"""A candidate as a series of landings: the other agents' commits that it carries, then its own."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from gitsem import text
from gitsem.accord import paperwork, work
from gitsem.accord.paperwork import Paperwork
from gitsem.accord.records import RecordId
from gitsem.git import log, trees
from gitsem.git.log import Commit
from gitsem.git.merge import commit_tree
from gitsem.git.repo import Repo
from gitsem.git.run import Oid
from gitsem.git.trees import TreeEntry
from gitsem.history import file_kinds
from gitsem.landing.build import intake
from gitsem.landing.build.candidate import Candidate
from gitsem.landing.build.merger import Merger
from gitsem.landing.target_view import TargetView
from gitsem.pins import owed
from gitsem.store.intents import stated_intent
from gitsem.store.landing_note import Landing, Via
from gitsem.store.plans import MessageKind


class Part(NamedTuple):
    """One agent's share of a candidate."""

    landing: Landing  # its note, as far as that is known before the gate
    before: Oid  # the target with the earlier parts...
    after: Oid  # ...and with this one. Neither need be a commit of the candidate
    commits: Sequence[Commit]
    changes: Mapping[str, TreeEntry | None]
    paperwork: Paperwork

    @property
    def has_acceptance_test(self) -> bool:
        return any(test.is_acceptance for test in self.landing.tests)


def split(view: TargetView, merger: Merger, candidate: Candidate) -> list[Part]:
    """The candidate's parts, oldest first. The request's own is the last, even if it is empty."""
    request, git = candidate.request, view.git
    parts: list[Part] = []
    so_far = candidate.base  # the target with the parts found so far
    own_base = candidate.base  # the last of them that lies in one line with the target
    for run in _carried_runs(candidate):
        landing = _carried_landing(view, candidate, run)
        if landing.commit == landing.base:
            continue  # the target had it already
        after = landing.commit
        if landing.base != so_far:
            merged = merger.merge(so_far, landing.commit, landing.base)
            after = commit_tree(git, merged.tree, [so_far])
        parts.append(new_part(view, landing, run, span=(so_far, after)))
        so_far = after
        if landing.base == own_base:
            own_base = landing.commit

    taken_in = candidate.divergence.intake
    is_on_top = taken_in and git.contains(taken_in.commit, own_base)
    if taken_in and taken_in.merge:
        own_base = taken_in.merge
    elif taken_in and is_on_top and not parts and not intake.is_only_for_that(request):
        own_base = taken_in.commit  # what colleagues did is none of its own

    landing = Landing(
        commit=candidate.commit,
        base=own_base,
        # A source counts as landed work, and a sync's is a colleague's.
        source=candidate.commit if request.mode.is_sync else request.source,
        agent=request.restores or request.agent,
        branch=request.branch,
        intent=request.intent,
        target=view.session.repo.target.name if request.base else view.onto.name,
        via=Via.SYNC if taken_in and intake.is_only_for_that(request) else request.mode.via,
        settled=candidate.settled,
        undoes=request.undoes,
        by_person=request.by_person,
        new_gate=request.new_gate,
    )
    if taken_in and not git.contains(own_base, taken_in.commit):
        landing = landing._replace(took_in=taken_in.commit)
    commits = [x for x in candidate.divergence.commits if x.id not in candidate.carried]
    own = new_part(view, landing, commits, span=(so_far, candidate.commit), as_of=request.created)
    return [*parts, own]


def _carried_runs(candidate: Candidate) -> list[list[Commit]]:
    """Unbroken runs of one other agent's commits: oldest run first, newest commit first."""
    runs: dict[Oid, list[Commit]] = {}  # by newest commit
    for commit in reversed(candidate.divergence.commits):
        if author := candidate.carried.get(commit.id):
            parent = commit.parents[0]
            parents_author = candidate.carried.get(parent)
            continues = parents_author is not None and parents_author.agent == author.agent
            earlier = runs.pop(parent, []) if continues else []
            runs[commit.id] = [commit, *earlier]
    return list(runs.values())


def _carried_landing(view: TargetView, candidate: Candidate, run: Sequence[Commit]) -> Landing:
    newest, base = run[0], run[-1].parents[0]
    author = candidate.carried[newest.id]
    if candidate.rebased:
        base = candidate.rebased.get(base, candidate.base)
    return Landing(
        commit=candidate.rebased.get(newest.id, newest.id),
        base=base,
        source=author.commit,
        agent=author.agent,
        branch=author.branch or author.commit,
        intent=stated_intent(view.session, author.agent) or text.clean(newest.subject),
        target=view.onto.name,
        via=Via.CARRIED,
        at=newest.authored,
    )


def new_part(
    view: TargetView,
    landing: Landing,
    commits: Sequence[Commit],
    *,
    span: tuple[Oid, Oid] | None = None,
    as_of: float | None = None,
) -> Part:
    """A part, with its agent's paperwork (as it was at `as_of`) and its tests filled in.

    `span` is the target before and after it, if that is not as the landing has it.
    """
    agent, (before, after) = landing.agent, span or (landing.base, landing.commit)
    [changes] = log.changes_between(view.git, [(before, after)])
    if landing.is_undo and not view.session.repo.tip(landing.branch):
        written = Paperwork()  # the agent's open paperwork is about other work
        named_tests = [path for path in _past_acceptance_tests(view, agent) if path in changes]
    else:
        written = paperwork.from_records(agent, view.records_of(agent), view.trust, as_of)
        written = written.joined(paperwork.from_files(view.git, agent, changes, after, before))
        named_tests = [path.rstrip("/") for path in written.plan.tests] if written.plan else []
    acceptance = _acceptance_tests(view, agent, after, named_tests)
    if landing.via is Via.SYNC:
        return Part(landing._replace(plan=written.plan), before, after, commits, changes, written)
    landing = landing._replace(
        plan=written.plan,
        reasons=work.reasons(commits),
        tests=owed.landed_tests(view.settings, changes, acceptance),
        agreements=written.notes_and_agreements,
    )
    return Part(landing, before, after, commits, changes, written)


def _past_acceptance_tests(view: TargetView, agent: str) -> list[str]:
    own = (x for x in view.landings_with_acceptance_tests if x.agent == agent)
    return [test.path for landing in own for test in landing.tests if test.is_acceptance]


def _acceptance_tests(
    view: TargetView, agent: str, commit: Oid, named: Sequence[str]
) -> dict[str, TreeEntry]:
    """Those that the plan names, by file or by folder, and those that have the agent's name."""
    inside = [p for p in named if p and not p.startswith("/") and ".." not in p.split("/")]
    folders = tuple(f"{path}/" for path in named)
    return {
        path: entry
        for path, entry in trees.entries(view.git, commit, [file_kinds.ACCEPTANCE, *inside]).items()
        if path in named
        or file_kinds.is_acceptance_test_of(agent, path)
        or (path.startswith(folders) and file_kinds.is_test(view.settings, path))
    }


def used_up(repo: Repo, part: Part) -> list[RecordId]:
    """The stored records that close when the part lands.

    A carried agent's plan, notes and agreements stay open while it has more to land.
    """
    landing, plan = part.landing, part.paperwork.plan
    is_finished = not landing.is_carried or repo.tip(landing.branch) == landing.source
    ids = [
        message.id
        for message in part.paperwork.messages
        if not message.file and (is_finished or message.kind is MessageKind.OVERRIDE)
    ]
    if is_finished and plan and plan.id:
        ids.append(plan.id)
    return [RecordId(landing.agent, id_) for id_ in ids]
