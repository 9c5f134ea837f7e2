"""What every verb starts from: the repository, the sidecar, the configuration and the caller."""

import json
import os
import time
from contextlib import suppress
from contextvars import ContextVar
from functools import cached_property
from typing import Any, NamedTuple

from gitsem import config, identity, text
from gitsem.config import Config
from gitsem.errors import ConfigError, GitsemError, Hint, Refusal
from gitsem.git.repo import Repo, Target
from gitsem.git.run import Oid
from gitsem.store import roster, sidecar
from gitsem.store.roster import Member, Peer, Roster
from gitsem.store.sidecar import Sidecar

# Where verbs act. The MCP server sets it for each call, as its threads share one directory.
current_folder = ContextVar("current_folder", default=".")

_PARSED_CONFIG = "config tables"


class _ParsedConfig(NamedTuple):
    written: str
    tables: dict[str, Any]


class Session:
    """One command's view of the repository.

    A property reads at first use and keeps its value until `refresh`. Only methods change the
    target or what is stored.
    """

    def __init__(
        self,
        folder: str | None = None,
        *,
        in_hook: bool = False,
        is_common_dir: bool = False,
        busy_seconds: float = sidecar.BUSY_SECONDS,
        read_only: bool = False,
    ) -> None:
        """Find the repository and its target.

        A verb waits a minute for a locked sidecar; an agent's hook gives `busy_seconds` instead.
        With `read_only`, any write to the sidecar fails.
        """
        spares_check = in_hook or is_common_dir  # hooks fail open; a worker's starter has checked
        self.repo = Repo(
            folder or current_folder.get(),
            check_git=not spares_check,
            is_common_dir=is_common_dir,
        )
        self.stated_name = identity.stated_name()
        self.started = time.time()
        self.in_hook = in_hook  # then nothing waits for the network
        self.offline: Refusal | None = None  # why other clones' news may be old
        self._busy_seconds = busy_seconds
        self._read_only = read_only
        self._records_worktrees = False
        self._config_to_remember: _ParsedConfig | None = None
        self._settle_target()

    def refresh(self) -> None:
        """Forget what was read. A session that has recorded the worktrees records them again."""
        self.repo.refresh()
        self._forget("roster", "members", "peers")
        self.reread_config()
        if self._records_worktrees:
            self._record_worktrees()

    def reread_config(self) -> None:
        """For when the target may have moved, and its configuration with it."""
        self._forget("config")
        self._settle_target()

    def record_worktrees(self) -> None:
        """Store new, renamed and removed worktrees. Due before a name or an id is stored."""
        if not self._records_worktrees:
            self._record_worktrees()
            self._records_worktrees = True

    def _record_worktrees(self) -> None:
        self.roster = roster.record(self.repo, self.db)
        self._forget("members")

    def close(self) -> None:
        """Close the sidecar if it is open. The next use opens it again."""
        if db := self.__dict__.pop("db", None):
            db.close()

    def for_another_thread(self) -> "Session":
        """The same view, with a connection to the sidecar of its own. That thread closes it."""
        import copy

        other = copy.copy(self)
        other._forget("db")
        return other

    def _forget(self, *properties: str) -> None:
        for name in properties:
            self.__dict__.pop(name, None)

    def _settle_target(self) -> None:
        """Make the host's branch the target, if the committed configuration lands by pull request.

        That file is all that a teammate's fresh clone has to go by.
        """
        with suppress(GitsemError, OSError):  # whoever needs the target or the file meets it again
            target = self.repo.target_if_any
            if target is None or target.remote or self.config.land_via != "pr":
                return
            if upstream := self.repo.upstream:
                self.repo.retarget(upstream)
                self._forget("config")

    @cached_property
    def db(self) -> Sidecar:
        """The sidecar. Opening it creates it, so bad input is refused before this is used."""
        db = Sidecar(self.repo.state_dir, self._busy_seconds)
        if self._read_only:
            db.run("PRAGMA query_only = ON")
        return db

    def _has_sidecar(self) -> bool:
        return os.path.exists(os.path.join(self.repo.state_dir, sidecar.FILE))

    @cached_property
    def roster(self) -> Roster:
        return roster.read(self.repo, self.db if self._has_sidecar() else None)

    @cached_property
    def members(self) -> list[Member]:
        """The worktrees of this clone. A new one has a lasting id after `record_worktrees`."""
        found = self.roster.members
        stated = self.stated_name
        if stated is None or any(member.agent == stated for member in found):
            return found
        return [m._replace(agent=stated) if m.worktree == self.repo.here else m for m in found]

    @cached_property
    def peers(self) -> list[Member]:
        """The worktrees of other clones, as last heard of."""
        listed = self.db.get("peers") if self.repo.shared or self.repo.here.bare else None
        return [Peer(*peer).as_member() for peer in json.loads(listed or "[]")]

    @property
    def everyone(self) -> list[Member]:
        return self.members + self.peers

    @property
    def me(self) -> Member:
        """The caller's worktree."""
        return next(m for m in self.members if m.worktree.git_dir == self.repo.git_dir)

    @property
    def agent(self) -> str:
        """The caller's name."""
        return self.stated_name or self.me.derived

    def member(self, worktree_id: str | None) -> Member | None:
        return next((m for m in self.everyone if m.id and m.id == worktree_id), None)

    def tip_of(self, branch: str | None, member: Member | None) -> Oid | None:
        """The last commit of somebody's work. Another clone's branch is not the one here."""
        if member and (member.is_peer or not branch):
            return member.worktree.head
        return self.repo.tip(branch) if branch else None

    def sign_in(self) -> None:
        """Let others know this worktree by the caller's name, since the caller is acting here."""
        self.db.run(
            "UPDATE worktrees SET stated = ?1 WHERE id = ?2 AND stated IS NOT ?1",
            self.stated_name,
            self.me.id,
        )

    @property
    def config_path(self) -> str:
        """Where the configuration is read from while the target has none."""
        main = self.repo.worktrees[0]
        if main.bare and (target := self.repo.target_if_any):
            main = next((w for w in self.repo.checkouts(target.branch) if w.present()), main)
        return os.path.join(main.path, config.FILE)

    @cached_property
    def config(self) -> Config:
        """The configuration in force: the file on the target, else the one in the main checkout."""
        target = self.repo.target_if_any
        if target is None:
            return self._uncommitted_config()
        return self.config_at(target.tip, target.name)

    def require_valid_config(self) -> Config:
        """Raise ConfigError now, rather than after something has been written."""
        return self.config

    def last_seen(self, target: Target) -> Oid | None:
        """Where that branch stood when a command last took note of it."""
        seen: Oid | None = self.db.get(f"seen {target.ref}")
        return seen

    def note_seen(self, target: Target) -> None:
        self.db.put(f"seen {target.ref}", target.tip)

    def remember_config(self) -> None:
        """Keep the last file that was read, which spares later calls the TOML parser."""
        if self._config_to_remember:
            self.db.put(_PARSED_CONFIG, json.dumps(self._config_to_remember, default=str))
            self._config_to_remember = None

    def config_at(self, commit: Oid, name: str) -> Config:
        """The configuration in force while the target is at `commit`."""
        source = f"{config.FILE} on {name}"
        [content] = self.repo.git.blobs([f"{commit}:{config.FILE}"])
        if content is None:
            return self._uncommitted_config()
        try:
            return self._parsed(content, source)
        except ConfigError as error:
            error.hints.append(Hint(f"repair it with a commit made straight on {name}"))
            raise

    def _uncommitted_config(self) -> Config:
        try:
            with open(self.config_path, "rb") as file:
                content = file.read(config.MAX_BYTES + 1)
        except FileNotFoundError:
            return Config()
        return self._parsed(content, text.shown(self.config_path))

    def _parsed(self, content: bytes, source: str) -> Config:
        written, known = config.decode(content, source), self._remembered_config()
        if known and known.written == written:
            return config.from_tables(known.tables, source)
        tables = config.parse(content, source)
        checked = config.from_tables(tables, source)
        self._config_to_remember = _ParsedConfig(written, tables)
        return checked

    def _remembered_config(self) -> _ParsedConfig | None:
        if self._config_to_remember:
            return self._config_to_remember
        stored = self.db.get(_PARSED_CONFIG) if self._has_sidecar() else None
        return _ParsedConfig(*json.loads(stored)) if stored else None
