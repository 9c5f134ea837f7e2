"""A task's name, and the branch and folder that go with it."""

import contextlib
import os
import re
import unicodedata
from collections.abc import Sequence

from gitsem import identity, text
from gitsem.errors import ConfigError, UsageError
from gitsem.git import refs
from gitsem.git.worktrees import SCRATCH_PREFIX
from gitsem.store.roster import Member
from gitsem.store.session import Session
from gitsem.tasks import backlog
from gitsem.tasks.backlog import Backlog

_USUAL_BRANCHES = ("work/{name}", identity.AGENT_BRANCH + "{name}")
_MOST_BYTES = 100
_PLAIN = re.compile(r"[A-Za-z0-9][\w-]*", re.ASCII)  # git need not be asked about these


def require_new(session: Session, name: str) -> None:
    """Refuse a name that cannot be that of a new task."""
    require_spelling(session, name)
    if fault := Taken(session, backlog.read(session.repo)).twin_fault(name):
        raise UsageError(fault)


def require_known(session: Session, name: str) -> None:
    """Refuse a name that neither the backlog nor a worktree has."""
    if name not in backlog.read(session.repo) and worktree_of(session, name) is None:
        raise UsageError(f"there is no task {text.quoted(name)}", [backlog.LOOK])


def require_spelling(session: Session, name: str) -> None:
    """Refuse a name that cannot be that of a branch, a folder and an agent."""
    if len(os.fsencode(name)) > _MOST_BYTES:
        raise UsageError(f"a task's name takes at most {_MOST_BYTES} bytes")
    is_one_word = name == text.clean(name) and "/" not in name
    if not (
        is_one_word
        and not name.startswith(("-", SCRATCH_PREFIX))
        and name not in ("HEAD", "@")
        and (_PLAIN.fullmatch(name) or refs.is_valid(session.repo.git, f"refs/heads/work/{name}"))
    ):
        raise UsageError(
            f"{text.quoted(name)} cannot name a task: it must do for a branch and for a folder. "
            "Use letters, digits and hyphens, as in rate-limits"
        )
    if session.repo.target_if_any and session.repo.is_trunk(new_branch(session, name)):
        raise UsageError(f"{name} cannot name a task: work lands on the branch that it would get")


class Taken:
    """The names that are in use, read once."""

    def __init__(self, session: Session, tasks: Backlog) -> None:
        self.by_worktrees = by_name(session).keys()
        self.by_branches = {in_branch(session, branch) for branch in session.repo.branches()}
        agents = [member.agent for member in session.everyone if is_task(session, member)]
        self._started = {*filter(None, self.by_branches), *agents}
        self._spellings: dict[str, list[str]] = {}
        for name in [*self._started, *(x.name for x in tasks.values() if not x.finished)]:
            self._spellings.setdefault(_folded(name), []).append(name)

    def twin_fault(self, name: str) -> str | None:
        """If another task's name differs only in letter case, or in how its accents are stored."""
        twins = [other for other in self._spellings.get(_folded(name), ()) if other != name]
        if name in self._started or not twins:
            return None
        return (
            f"{name} is spelled almost as the task {text.shown(twins[0])} is, and on macOS the two "
            "would share a folder and a branch. Use that spelling, or choose another name"
        )


def _folded(name: str) -> str:
    return unicodedata.normalize("NFD", name.casefold())


def new_branch(session: Session, name: str) -> str:
    return session.config.worktree_branch.replace("{name}", name)


def in_usual_branch(branch: str | None) -> str | None:
    """NAME of the branch work/NAME or agent/NAME. Nobody calls a standing branch so."""
    return _name_in(branch, _USUAL_BRANCHES)


def in_branch(session: Session, branch: str | None) -> str | None:
    """The same, or NAME of a branch that is spelled as `worktree.branch` says."""
    return _name_in(branch, _patterns(session))


def _name_in(branch: str | None, patterns: Sequence[str]) -> str | None:
    for pattern in patterns:
        before, _, after = pattern.partition("{name}")
        if branch and branch.startswith(before) and branch.endswith(after):
            return branch.removeprefix(before).removesuffix(after)
    return None


def _patterns(session: Session) -> Sequence[str]:
    with contextlib.suppress(ConfigError):  # for the verbs that need the file to report
        return (*_USUAL_BRANCHES, session.config.worktree_branch)
    return _USUAL_BRANCHES


def existing_branch(session: Session, name: str) -> str | None:
    branches = dict.fromkeys(pattern.replace("{name}", name) for pattern in _patterns(session))
    return next(filter(session.repo.tip, branches), None)


def is_task(session: Session, member: Member) -> bool:
    """Whether it is a worktree for a piece of work, and not one where work lands."""
    worktree = member.worktree
    is_main = worktree.git_dir == session.repo.common_dir
    return not (is_main or worktree.is_scratch or session.repo.is_trunk(worktree.branch))


def worktree_of(session: Session, name: str) -> Member | None:
    """The task that goes by this name, whichever program made its worktree."""
    tasks = [member for member in session.members if is_task(session, member)]
    branches = {name, *(pattern.replace("{name}", name) for pattern in _patterns(session))}
    by_branch = (m for m in tasks if m.worktree.branch in branches)
    by_agent = (m for m in tasks if name in (m.derived, m.agent))
    return next(by_branch, None) or next(by_agent, None)


def by_name(session: Session) -> dict[str, Member]:
    """What `worktree_of` finds, for every name at once."""
    tasks = [member for member in reversed(session.members) if is_task(session, member)]
    by_agent = {name: member for member in tasks for name in (member.derived, member.agent)}
    branches = [(member, member.worktree.branch) for member in tasks]
    return by_agent | {x: m for m, b in branches for x in (in_branch(session, b), b) if x}


def home_folder(session: Session) -> str:
    """The folder that `worktree.dir` names."""
    root = session.repo.worktrees[0].path
    around, project = os.path.split(root)
    if session.repo.worktrees[0].bare and project.startswith("."):  # as in shop/.bare
        root, project = around, os.path.basename(around)
    stated = session.config.worktree_dir.replace("{repo}", project.removesuffix(".git"))
    return os.path.realpath(os.path.join(root, os.path.expanduser(stated)))
