"""What gitsem does in git's hooks: `git-sem hook NAME ARGS...`. Only exit 3 stops git."""

from collections.abc import Sequence
from importlib import import_module

from gitsem import identity
from gitsem.app.reply import Reply, explain
from gitsem.errors import Refusal, describe
from gitsem.store import audit
from gitsem.store.session import Session

# Each module has `run(session, args)`. install/git_hooks/shim.py lists the hooks to install.
_MODULES = {
    "pre-commit": "pre_commit",
    "commit-msg": "commit_msg",
    "post-commit": "post_commit",
    "post-merge": "post_merge",
    "post-rewrite": "post_merge",
    "pre-push": "pre_push",
}


def run(argv: Sequence[str]) -> Reply:
    name, *args = argv or [""]
    try:
        return _run(name, args)
    except Exception as error:
        # A commit must go through, if only to repair the cause.
        wanted = name.startswith("pre-") or identity.switched_on("GITSEM_DEBUG")
        if not wanted or identity.switched_on("GITSEM_HOOK_OFF"):
            return Reply()
        return Reply(remarks=[f"gitsem skipped its {name} checks: {explain(error).message}"])


def _run(name: str, args: Sequence[str]) -> Reply:
    session = Session(in_hook=name != "pre-push")  # that one is on the network already
    if session.repo.here.is_scratch:
        return Reply()
    if identity.switched_on("GITSEM_HOOK_OFF"):
        if name.startswith("pre-"):
            session.record_worktrees()
            audit.record(session.db, session.agent, "hook-off", f"GITSEM_HOOK_OFF skipped {name}")
        return Reply()
    reply: Reply = import_module(f"{__name__}.{_MODULES[name]}").run(session, args)
    if reply.error and identity.switched_on("GITSEM_OVERRIDE"):
        session.record_worktrees()
        refused = reply.error.message.split("\n")
        audit.record(
            session.db, session.agent, "override", f"GITSEM_OVERRIDE in {name}: {refused[0]}"
        )
        warning = describe(
            Refusal(f"warning (GITSEM_OVERRIDE lets it through): {reply.error.message}")
        )
        return Reply(remarks=[*reply.remarks, *warning], session=reply.session)
    return reply
