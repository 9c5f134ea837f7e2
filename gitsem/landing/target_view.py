"""A read-only view of the target: its tip, its configuration, and what has landed on it."""

import time
from collections.abc import Collection, Mapping, Sequence
from functools import cached_property

from gitsem.accord import paperwork, records, rejections, review, work
from gitsem.accord.records import AgentRecords
from gitsem.accord.rejections import Rejection
from gitsem.accord.signing import Trust
from gitsem.accord.work import Survey, Work
from gitsem.config import Config
from gitsem.git import log
from gitsem.git.repo import Target
from gitsem.git.run import Oid
from gitsem.git.trees import TreeEntry
from gitsem.history import authorship, file_kinds, landed, landed_paths
from gitsem.history.authorship import Author
from gitsem.landing import queue
from gitsem.landing.model import Lane, Request
from gitsem.lost_work import without_notes
from gitsem.pins import owed
from gitsem.store import landings
from gitsem.store.landing_note import Landing, Via
from gitsem.store.session import Session

MOST_CONCURRENT = 5000


class TargetView:
    """Each thing is read at first use, and holds until the target moves."""

    def __init__(
        self,
        session: Session,
        onto: Target,
        settings: Config,
        *,
        is_staging: bool = False,
        history_ends: float | None = None,
    ) -> None:
        """`history_ends` is for a clone without notes, as in CI: the `protect` period ends then."""
        self.session, self.onto, self.settings = session, onto, settings
        self.git = session.repo.git
        self.is_staging = is_staging
        self.has_history_alone = history_ends is not None
        self.now = time.time() if history_ends is None else history_ends
        self._landed_since: dict[Oid, list[Landing]] = {}
        self._records: dict[str, AgentRecords] = {}
        self._paths: dict[Oid, Collection[str]] = {}
        self._reflogs: dict[str | None, list[tuple[str, Author]]] = {}

    @property
    def has_unnoted_landings(self) -> bool:
        """Whether work can reach the target without `git land`, as by a pull request.

        Such commits have no landing note, so each is protected as a landing by its author.
        """
        return self.has_history_alone or self.settings.land_via == "pr" or bool(self.onto.remote)

    @cached_property
    def trust(self) -> Trust | None:
        """The keys that count; None if no signatures are required."""
        return paperwork.trust_of(self.session, self.onto.tip, self.settings.accord_signed)

    @cached_property
    def survey(self) -> Survey:
        """Everybody's unlanded work."""
        return Survey(self.session, [self.onto.tip, *self.session.repo.landed_tips], self.trust)

    @cached_property
    def recent(self) -> list[Landing]:
        """The landings of the `protect` period, newest first."""
        cutoff = self.now - self.settings.accord_protect
        return landed.recent(self.git, self.onto.tip, cutoff, unnoted=self.has_unnoted_landings)

    @cached_property
    def protected(self) -> list[Landing]:
        """Those of them that are somebody's work."""
        return self.with_tests(self.recent)

    @cached_property
    def accepted_review_ids(self) -> set[str]:
        return review.accepted(self.session.repo)

    @cached_property
    def rejections(self) -> list[Rejection]:
        return rejections.read(self.session.repo)

    @cached_property
    def landings_with_acceptance_tests(self) -> list[Landing]:
        """Of any age, newest first."""
        return landings.with_acceptance_tests(self.git)

    def records_of(self, agent: str) -> AgentRecords:
        if agent not in self._records:  # one read serves the whole batch
            queued = [request.agent for request in queue.active(self.session.db, Lane.LAND)]
            self._records |= records.read(self.session.repo, [agent, *queued])
        return self._records[agent]

    def reflogs(self, branch: str | None) -> list[tuple[str, Author]]:
        """The commits made on agents' branches and on `branch`, as their reflogs tell."""
        is_checked_out = any(member.worktree.branch == branch for member in self.session.members)
        extra = None if is_checked_out else branch
        if extra not in self._reflogs:
            self._reflogs[extra] = authorship.from_reflogs(self.session, extra)
        return self._reflogs[extra]

    def landed_since(self, commit: Oid) -> list[Landing]:
        """The landings that the target has and `commit` lacks, newest first."""
        if commit not in self._landed_since:
            found = landed.between(self.git, commit, self.onto.tip, MOST_CONCURRENT)
            self._landed_since[commit] = self.with_tests(found)
        return self._landed_since[commit]

    def work_of(self, found: Sequence[Landing]) -> list[Work]:
        """The landings, each with the paths that it changed."""
        unread = [x for x in found if x.commit not in self._paths]
        paths = landed_paths.changed(self.session, unread)
        self._paths.update(zip((x.commit for x in unread), paths, strict=True))
        return [work.of_landing(x, self._paths[x.commit]) for x in found]

    def remember_paths(self, landing: Landing, paths: Collection[str]) -> None:
        """Spare `work_of` a diff."""
        self._paths[landing.commit] = paths

    def with_tests(self, found: Sequence[Landing]) -> list[Landing]:
        """Those that are somebody's work. A colleague's commit pins its tests, like any."""
        work = [x for x in found if x.via is not Via.SYNC]
        changes = self._read_changes([x for x in work if not x.is_noted or _is_arriving(x)])
        return [self._with_tests(x, changes[x.commit]) if x.commit in changes else x for x in work]

    def _with_tests(self, landing: Landing, changes: Mapping[str, TreeEntry | None]) -> Landing:
        acceptance = {
            path: entry
            for path, entry in changes.items()
            if entry
            and path.startswith(file_kinds.ACCEPTANCE)
            and file_kinds.is_test(self.settings, path)
        }
        return landing._replace(tests=owed.landed_tests(self.settings, changes, acceptance))

    def _read_changes(self, found: Sequence[Landing]) -> dict[Oid, dict[str, TreeEntry | None]]:
        changes = log.changes_between(self.git, [(x.base, x.commit) for x in found])
        by_commit = dict(zip((x.commit for x in found), changes, strict=True))
        self._paths.update(by_commit)
        return by_commit


def _is_arriving(landing: Landing) -> bool:
    """Whether it is a colleague's commit whose note has yet to be written."""
    return landing.via is Via.UPSTREAM and landing.gate is None


def for_request(session: Session, request: Request) -> TargetView:
    """A view of what the request is to be judged against."""
    repo = session.repo
    if request.base is None:
        settings = session.config
        onto = repo.target if request.mode.skips_staging else repo.destination
        return TargetView(session, onto, settings, is_staging=onto != repo.target)

    onto = Target(request.base[:12], request.base)
    if repo.target_if_any is None:  # a CI job's checkout has no branches
        repo.retarget(onto)
    history_ends = None
    if request.mode.only_reports and not without_notes.has_notes(repo):
        history_ends = without_notes.last_change(repo.git, request.base, request.source)
    settings = session.config_at(onto.tip, onto.name)
    return TargetView(session, onto, settings, history_ends=history_ends)
