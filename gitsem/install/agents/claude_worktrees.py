"""The hooks that make and remove Claude Code's worktrees.

Once such a hook is in the settings, Claude Code no longer does that itself. So for a colleague
who lacks gitsem, or has one that is too old, the commands do it with git and sh alone.
"""

import os

from gitsem.git.repo import Repo
from gitsem.install.agents import user_settings
from gitsem.install.agents.model import HOOK, Event, Hooks, timeout_seconds

_FIELD = r"""$(printf %s "$call" | sed -n 's/.*"{}" *: *"\([^"]*\)".*/\1/p')"""
_CREATE = (
    "call=$(cat)",
    (
        f'printf %s "$call" | {{ command -v {HOOK} >/dev/null && '
        f"exec {HOOK} claude {Event.CREATE_WORKTREE}; }} | grep . && exit"
    ),
    f'name=$(printf %s "{_FIELD.format("name")}" | tr / -)',
    "cd \"$(git worktree list --porcelain | sed -n '1s/^worktree //p')\" || exit 1",
    'dir="$PWD/.claude/worktrees/${name:?}"',
    'if [ -e "$dir/.git" ]; then echo "$dir"; exit; fi',
    "base=$(git rev-parse -q --verify origin/HEAD || echo HEAD)",
    (
        "case $name in pr-|pr-*[!0-9]*) ;; pr-*) base=FETCH_HEAD; "
        'git fetch -q origin "pull/${name#pr-}/head" || '
        'git fetch -q origin "merge-requests/${name#pr-}/head" || exit 1;; esac'
    ),
    'git branch --no-track "worktree-$name" "$base" 2>/dev/null',
    'git worktree add -q "$dir" "worktree-$name" >&2 || exit 1',
    "[ -e .claude/worktrees/.gitignore ] || echo '*' >.claude/worktrees/.gitignore",
    (
        "[ -f .worktreeinclude ] && git ls-files -zoi -X .worktreeinclude -- "
        "':!*.venv/*' ':!*node_modules/*' | "
        'git check-ignore -z --stdin | tar -cf - --null -T - | tar -xf - -C "$dir"'
    ),
    'echo "$dir"',
)
# Neither of git's commands is forced, and a detached HEAD may be all that holds its commits.
_REMOVE = (
    "call=$(cat)",
    f"dir={_FIELD.format('worktree_path')}",
    f"if command -v {HOOK} >/dev/null",
    f'then printf %s "$call" | (exec {HOOK} claude {Event.REMOVE_WORKTREE}) || exit 1',
    '[ -e "$dir" ] || exit 0',
    "fi",
    'branch=$(git -C "${dir:?}" symbolic-ref --short HEAD) || exit 1',
    'cd "$(git -C "$dir" worktree list --porcelain | sed -n \'1s/^worktree //p\')" || exit 1',
    'git -c status.showUntrackedFiles=normal worktree remove "$dir" || exit 1',
    'case $branch in worktree-*) git branch -d "$branch" || true;; esac',
)


def hooks() -> dict[str, list[object]]:
    return {
        "WorktreeCreate": [_group(_CREATE, Event.CREATE_WORKTREE)],
        "WorktreeRemove": [_group(_REMOVE, Event.REMOVE_WORKTREE)],
    }


def tidying() -> object:
    """For the end of a session."""
    return Hooks("claude").group(Event.TIDY_WORKTREES)


def _group(lines: tuple[str, ...], event: Event) -> object:
    hook = {"type": "command", "command": "; ".join(lines), "timeout": timeout_seconds(event)}
    return {"hooks": [hook]}


def settings_files(repo: Repo) -> list[str]:
    """Those that Claude Code reads here. An earlier one overrules a later one."""
    return [
        os.path.join(repo.here.path, ".claude", "settings.local.json"),
        os.path.join(repo.worktrees[0].path, ".claude", "settings.local.json"),
        os.path.join(repo.here.path, ".claude", "settings.json"),
        os.path.join(os.environ.get("CLAUDE_CONFIG_DIR") or "~/.claude", "settings.json"),
    ]


def starts_from_head(repo: Repo) -> bool:
    """Whether the user has asked that worktrees begin where the session is."""
    stated = (user_settings.read_json(path, "worktree", "baseRef") for path in settings_files(repo))
    return next(filter(None, stated), None) == "head"
