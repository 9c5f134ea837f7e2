"""A candidate as a series of landings: other agents' commits that it carries, then its own."""

from collections.abc import Sequence
from typing import NamedTuple

from gitsem import text
from gitsem.accord import papers, pins, records, rules, work
from gitsem.accord.papers import Papers
from gitsem.git import log, trees
from gitsem.git.log import Commit
from gitsem.git.merge import commit_tree, merge
from gitsem.git.run import Oid
from gitsem.git.trees import Entry
from gitsem.landing.candidate import Candidate
from gitsem.landing.scene import Scene
from gitsem.store.intents import stated_intent
from gitsem.store.landings import Landing


class Part(NamedTuple):
    landing: Landing  # its note, as far as that is known before the gate
    before: Oid  # the target with the earlier parts...
    after: Oid  # ...and with this one. Neither need be a commit of the candidate
    commits: Sequence[Commit]
    papers: Papers
    changes: dict[str, Entry | None]
    acceptance: dict[str, Entry]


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
        parts.append(_part(scene, landing, view, after, run, None))
        view, chain = after, tip if base == chain else chain

    landing = Landing(
        *(candidate.commit, chain, entry.source, entry.agent, entry.branch, entry.intent),
        *(scene.session.repo.target.name if entry.base else scene.onto.name, entry.kind),
    )
    own = [commit for commit in candidate.commits if commit.id not in candidate.carried]
    return [*parts, _part(scene, landing, view, candidate.commit, own, entry.created)]


def _runs(candidate: Candidate) -> list[list[Commit]]:
    """Unbroken runs of one other agent's commits: oldest run first, newest commit first."""
    runs: dict[Oid, list[Commit]] = {}  # by newest commit
    for commit in reversed(candidate.commits):
        if author := candidate.carried.get(commit.id):
            parent = candidate.carried.get(commit.parents[0])
            continued = parent is not None and parent.agent == author.agent
            runs[commit.id] = [commit, *(runs.pop(commit.parents[0], []) if continued else [])]
    return list(runs.values())


def _part(
    scene: Scene,
    landing: Landing,
    before: Oid,
    after: Oid,
    commits: Sequence[Commit],
    as_of: float | None,
) -> Part:
    git, agent = scene.git, landing.agent
    [changes] = log.changes_between(git, [(before, after)])
    stored = records.read(scene.session.repo, [agent])[agent]
    found = papers.from_records(agent, stored, scene.trust, as_of)
    found = found.joined(papers.from_files(git, agent, changes, after, before))
    named = [path.rstrip("/") for path in found.plan["tests"]] if found.plan else []
    acceptance = {
        path: entry
        for path, entry in trees.entries(
            git, after, [rules.ACCEPTANCE, *filter(_inside, named)]
        ).items()
        if path in named
        or rules.is_acceptance_test_of(agent, path)
        or (path.startswith(tuple(f"{n}/" for n in named)) and rules.is_test(scene.settings, path))
    }
    fields = ("goal", "touches", "depends", "tests", "next")
    landing = landing._replace(
        plan=found.plan and {name: found.plan[name] for name in fields},
        reasons=work.reasons(commits),
        pins=pins.to_record(scene.settings, changes, acceptance),
        agreements=[
            {name: message[name] for name in ("id", "kind", "to", "text")}
            for message in found.messages
            if message["kind"] != "override"
        ],
    )
    return Part(landing, before, after, commits, found, changes, acceptance)


def _inside(path: str) -> bool:
    return bool(path) and not path.startswith("/") and ".." not in path.split("/")
