"""A candidate as a series of landings: other agents' commits that it carries, then its own."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from gitsem import text
from gitsem.accord import paperwork, work
from gitsem.accord.paperwork import Papers
from gitsem.git import log, trees
from gitsem.git.log import Commit
from gitsem.git.merge import commit_tree, merge
from gitsem.git.run import Oid
from gitsem.git.trees import Entry
from gitsem.history import file_kinds
from gitsem.landing.build.combine import Candidate
from gitsem.landing.target_view import Scene
from gitsem.pins import owed
from gitsem.store.intents import stated_intent
from gitsem.store.landings import Landing


class Part(NamedTuple):
    landing: Landing  # its note, as far as that is known before the gate
    before: Oid  # the target with the earlier parts...
    after: Oid  # ...and with this one. Neither need be a commit of the candidate
    commits: Sequence[Commit]
    changes: Mapping[str, Entry | None]
    paperwork: Papers = Papers()
    acceptance: Mapping[str, Entry] = {}


def split(scene: Scene, candidate: Candidate) -> list[Part]:
    """The entry's own part comes last, even if it is empty."""
    entry, git = candidate.entry, scene.git
    parts: list[Part] = []
    view = chain = candidate.base
    for run in _runs(candidate):
        author, first = candidate.carried[run[0].id], run[-1].parents[0]
        tip = candidate.rebased.get(run[0].id, run[0].id)
        base = candidate.rebased.get(first, candidate.base) if candidate.rebased else first
        if tip == base:
            continue
        after = tip
        if base != view:
            after = commit_tree(git, merge(scene.merging, view, tip, base).tree, [view])
        intent = stated_intent(scene.session, author.agent) or text.clean(run[0].subject)
        landing = Landing(
            *(tip, base, author.commit, author.agent, author.branch or author.commit, intent),
            *(scene.onto.name, "carried", run[0].authored),
        )
        [changes] = log.changes_between(git, [(view, after)])
        parts.append(completed(scene, Part(landing, view, after, run, changes), None))
        view, chain = after, tip if base == chain else chain

    landing = Landing(
        *(candidate.commit, chain, entry.source, entry.agent, entry.branch, entry.intent),
        *(scene.session.repo.target.name if entry.base else scene.onto.name, entry.kind),
    )
    own = [commit for commit in candidate.commits if commit.id not in candidate.carried]
    [mine] = log.changes_between(git, [(view, candidate.commit)]) if parts else [candidate.changes]
    return [
        *parts,
        completed(scene, Part(landing, view, candidate.commit, own, mine), entry.created),
    ]


def _runs(candidate: Candidate) -> list[list[Commit]]:
    """Unbroken runs of one other agent's commits: oldest run first, newest commit first."""
    runs: dict[Oid, list[Commit]] = {}  # by newest commit
    for commit in reversed(candidate.commits):
        if author := candidate.carried.get(commit.id):
            parent = candidate.carried.get(commit.parents[0])
            continued = parent is not None and parent.agent == author.agent
            runs[commit.id] = [commit, *(runs.pop(commit.parents[0], []) if continued else [])]
    return list(runs.values())


def completed(scene: Scene, part: Part, as_of: float | None) -> Part:
    """With its paperwork and its pins."""
    landing, before, after, commits, changes = part[:5]
    git, agent = scene.git, landing.agent
    found = paperwork.from_records(agent, scene.records(agent), scene.trust, as_of)
    found = found.joined(paperwork.from_files(git, agent, changes, after, before))
    named = [path.rstrip("/") for path in found.plan["tests"]] if found.plan else []
    if landing.branch.startswith("undo/") and not scene.session.repo.tip(landing.branch):
        # The agent's open papers are about other work. A test that comes back is pinned again.
        former = (pin for x in scene.with_acceptance_tests if x.agent == agent for pin in x.pins)
        found, named = (
            Papers(),
            [p["path"] for p in former if p["acceptance"] and p["path"] in changes],
        )
    acceptance = {
        path: entry
        for path, entry in trees.entries(
            git, after, [file_kinds.ACCEPTANCE, *filter(_inside, named)]
        ).items()
        if path in named
        or file_kinds.is_acceptance_test_of(agent, path)
        or (
            path.startswith(tuple(f"{n}/" for n in named))
            and file_kinds.is_test(scene.settings, path)
        )
    }
    fields = ("goal", "touches", "depends", "tests", "next")
    landing = landing._replace(
        plan=found.plan and {name: found.plan[name] for name in fields},
        reasons=work.reasons(commits),
        pins=owed.to_record(scene.settings, changes, acceptance),
        agreements=[
            {name: message[name] for name in ("id", "kind", "to", "text")}
            for message in found.messages
            if message["kind"] != "override"
        ],
    )
    return part._replace(landing=landing, papers=found, acceptance=acceptance)


def _inside(path: str) -> bool:
    return bool(path) and not path.startswith("/") and ".." not in path.split("/")
