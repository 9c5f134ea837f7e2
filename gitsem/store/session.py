"""What every verb starts from: the repository, the sidecar, the configuration and the caller."""

import json
import os
import time
from contextvars import ContextVar
from functools import cached_property

from gitsem import config, identity, text
from gitsem.config import Config
from gitsem.errors import ConfigError, Hint, Refusal
from gitsem.git.repo import Repo
from gitsem.git.run import Oid
from gitsem.store.roster import Member, Peer, roll_call
from gitsem.store.sidecar import Sidecar

# Where verbs act. The MCP server sets it for each call, as its threads share one directory.
current_folder = ContextVar("current_folder", default=".")


class Session:
    """Everything is read at first use, and stays as read until `refresh`."""

    def __init__(
        self, folder: str | None = None, *, in_hook: bool = False, is_common_dir: bool = False
    ) -> None:
        self.repo = Repo(
            folder or current_folder.get(),
            check_git=not in_hook,  # hooks fail open
            is_common_dir=is_common_dir,
        )
        self.stated_name = identity.stated_name()
        self.started = time.time()
        self.in_hook = in_hook  # then nothing waits for the network
        self.offline: Refusal | None = None  # why other clones' news may be old

    def refresh(self) -> None:
        self.repo.refresh()
        for name in ("members", "peers", "config"):
            self.__dict__.pop(name, None)

    @cached_property
    def db(self) -> Sidecar:
        return Sidecar(self.repo.state_dir)

    @cached_property
    def members(self) -> list[Member]:
        found = roll_call(self.repo, self.db)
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
        derived = self.me.derived  # the roll call must come first: it moves claims to new names
        return self.stated_name or derived

    def member(self, worktree_id: str | None) -> Member | None:
        return next((m for m in self.everyone if m.id and m.id == worktree_id), None)

    def tip_of(self, branch: str | None, member: Member | None) -> Oid | None:
        """The last commit of somebody's work. Another clone's branch is not the one here."""
        if member and (member.is_peer or not branch):
            return member.worktree.head
        return self.repo.tip(branch) if branch else None

    def sign_in(self) -> None:
        """The caller is acting here, so others should know this worktree by the caller's name."""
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
        target = self.repo.target_if_any
        if target is None:
            return self._uncommitted_config()
        found = self.config_at(target.tip, target.name)
        # The committed file is all that a teammate's fresh clone has to go by.
        moves_elsewhere = found.land_via == "pr" and not target.remote
        if moves_elsewhere and (upstream := self.repo.upstream):
            self.repo.retarget(upstream)
            return self.config_at(upstream.tip, upstream.name)
        return found

    def config_at(self, commit: Oid, name: str) -> Config:
        """The configuration in force while the target is at `commit`."""
        [content] = self.repo.git.blobs([f"{commit}:{config.FILE}"])
        if content is None:
            return self._uncommitted_config()
        try:
            return self._parsed(content, f"{config.FILE} on {name}")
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
        """The last file read is kept as JSON, which spares most calls the TOML parser."""
        written = config.decode(content, source)
        have_sidecar = os.path.isdir(self.repo.state_dir)  # bad input must leave no trace
        known, tables = json.loads((have_sidecar and self.db.get("config")) or "[null, null]")
        if known == written:
            return config.from_tables(tables, source)
        tables = config.parse(content, source)
        checked = config.from_tables(tables, source)
        if have_sidecar:
            self.db.put("config", json.dumps([written, tables], default=str))
        return checked
