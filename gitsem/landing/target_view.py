"""What one round of the queue works with. It is read once, and holds until the target moves."""

import time
from collections.abc import Callable, Collection, Mapping, Sequence
from functools import cached_property

from gitsem.accord import paperwork, records, review, work
from gitsem.accord.signing import KEYS, Trust
from gitsem.accord.work import Survey, Work
from gitsem.config import Config
from gitsem.gate.run import Gate
from gitsem.gate.worktree import Scratch
from gitsem.git import log
from gitsem.git.replay import Committer
from gitsem.git.repo import Target
from gitsem.git.run import Git, Oid
from gitsem.git.trees import Entry
from gitsem.history import authorship, file_kinds
from gitsem.history import landed as history
from gitsem.history.authorship import Author
from gitsem.landing import queue
from gitsem.pins import owed
from gitsem.store import landings
from gitsem.store.landings import UNNOTED, Landing
from gitsem.store.ledger import Record
from gitsem.store.session import Session

MOST_CONCURRENT = 5000


class Scene:
    def __init__(
        self,
        session: Session,
        scratch: Scratch,
        onto: Target,
        settings: Config,
        interrupt: Callable[[], None],
    ) -> None:
        self.session, self.onto, self.settings = session, onto, settings
        self.git = session.repo.git
        self.gate = Gate(session, scratch, settings, onto.tip, interrupt)
        self.history_alone = False  # a check in a clone that has no notes
        self.now = time.time()
        self._scratch = scratch
        self._since: dict[Oid, list[Landing]] = {}
        self._records: dict[str, list[Record]] = {}
        self._files: dict[Oid, Collection[str]] = {}
        self._reflogs: dict[str | None, list[tuple[str, Author]]] = {}

    @property
    def moves_elsewhere(self) -> bool:
        """Then most landings have no note, and a commit without one is protected too."""
        return self.history_alone or self.settings.land_via == "pr" or bool(self.onto.remote)

    @cached_property
    def merging(self) -> Git:
        """Merges read their attributes from disk, so they run where the target's are."""
        self._scratch.check_out(self.onto.tip)
        return self._scratch.git

    @cached_property
    def committer(self) -> Committer:
        repo = self.session.repo
        an_agents_key = KEYS in repo.settings.get("user.signingkey", "")  # not for others' commits
        return Committer(self.git, sign=repo.enabled("commit.gpgsign") and not an_agents_key)

    @cached_property
    def trust(self) -> Trust | None:
        return paperwork.trust_of(self.session, self.onto.tip, self.settings.accord_signed)

    @cached_property
    def survey(self) -> Survey:
        return Survey(self.session, [self.onto.tip, *self.session.repo.landed_tips], self.trust)

    @cached_property
    def protected(self) -> list[Landing]:
        cutoff, unnoted = self.now - self.settings.accord_protect, self.moves_elsewhere
        return self.with_pins(history.recent(self.git, self.onto.tip, cutoff, unnoted=unnoted))

    @cached_property
    def accepted(self) -> set[str]:
        return review.accepted(self.session.repo)

    @cached_property
    def with_acceptance_tests(self) -> list[Landing]:
        """Of any age, newest first."""
        return landings.mentioning(self.git, '"acceptance": true')

    def records(self, agent: str) -> list[Record]:
        if agent not in self._records:
            queued = [entry.agent for entry in queue.active(self.session.db)]
            self._records |= records.read(self.session.repo, [agent, *queued])
        return self._records[agent]

    def reflogs(self, branch: str | None) -> list[tuple[str, Author]]:
        known = any(member.worktree.branch == branch for member in self.session.members)
        key = None if known else branch
        if key not in self._reflogs:
            self._reflogs[key] = authorship.from_reflogs(self.session, key)
        return self._reflogs[key]

    def since(self, commit: Oid) -> list[Landing]:
        """The landings that the target has and `commit` lacks, newest first."""
        if commit not in self._since:
            found = history.between(self.git, commit, self.onto.tip, MOST_CONCURRENT)
            self._since[commit] = self.with_pins(found)
        return self._since[commit]

    def work_of(self, landed: Sequence[Landing]) -> list[Work]:
        new = [x for x in landed if x.commit not in self._files]
        changes = log.changes_between(self.git, [(x.base, x.commit) for x in new])
        self._files.update(zip((x.commit for x in new), changes, strict=True))
        return [work.of_landing(x, self._files[x.commit]) for x in landed]

    def know(self, landing: Landing, files: Collection[str]) -> None:
        """Spares `work_of` a diff."""
        self._files[landing.commit] = files

    def with_pins(self, found: list[Landing]) -> list[Landing]:
        """A commit with no note pins the tests that it changed, like any landing."""
        unnoted = [x for x in found if x.via == UNNOTED]
        changes = log.changes_between(self.git, [(x.base, x.commit) for x in unnoted])
        pinned = {
            x.commit: x._replace(
                pins=owed.to_record(self.settings, changed, self._acceptance(changed))
            )
            for x, changed in zip(unnoted, changes, strict=True)
        }
        self._files.update(zip((x.commit for x in unnoted), changes, strict=True))
        return [pinned.get(x.commit, x) for x in found]

    def _acceptance(self, changes: Mapping[str, Entry | None]) -> dict[str, Entry]:
        return {
            path: entry
            for path, entry in changes.items()
            if entry
            and path.startswith(file_kinds.ACCEPTANCE)
            and file_kinds.is_test(self.settings, path)
        }
