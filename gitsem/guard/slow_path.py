"""Ruling on a write by claims/write_policy.py, for when the fast path is in doubt."""

import json
import os
from contextlib import closing
from typing import NamedTuple

from gitsem import identity, text
from gitsem.claims import leases, write_policy
from gitsem.claims.scopes import Scope
from gitsem.claims.write_policy import Decision
from gitsem.config import Config
from gitsem.errors import ConfigError, Hint, Refusal, describe
from gitsem.guard import fast_path, paths, spool, told
from gitsem.guard.paths import WorktreePaths
from gitsem.guard.payloads import Call
from gitsem.store import sidecar
from gitsem.store.session import Session


class Ruling(NamedTuple):
    is_denied: bool
    lines: list[str]  # what the model is told


def rule(worktree: WorktreePaths, scopes: list[Scope], call: Call) -> Ruling:
    """Decide on the write, and note the rules by which the fast path can judge the next one."""
    session = Session(worktree.root, busy_seconds=fast_path.BUSY_SECONDS, read_only=True)
    with closing(session):
        if identity.switched_on("GITSEM_HOOK_OFF"):
            files = text.listed(dict.fromkeys(scope.path for scope in scopes))
            spool.add(worktree, session.agent, "hook-off", f"GITSEM_HOOK_OFF skipped {files}")
            return Ruling(is_denied=False, lines=[])
        _note_rules(worktree, session)
        return _apply_policy(session, worktree, scopes, call)


def _apply_policy(
    session: Session, worktree: WorktreePaths, scopes: list[Scope], call: Call
) -> Ruling:
    found = write_policy.obstacles(session, scopes)
    unwarned = told.take_news(worktree, found.held)
    decision = write_policy.decide(found, session.config, was_warned=not unwarned)
    remarks = []
    if call.dialect.shows_context_before_tool:  # otherwise the hook after it mentions these
        news = told.take_news(worktree, found.nearby)
        remarks = [f"gitsem: {line}" for line in leases.describe(news, 3)]
    if not decision.is_refused:
        return Ruling(is_denied=False, lines=remarks)

    refusal = _refusal(session, worktree, decision, os.path.realpath(call.cwd))
    summary = refusal.message.split("\n")[0]
    if identity.switched_on("GITSEM_OVERRIDE"):
        detail = f"GITSEM_OVERRIDE in the write guard: {summary}"
        spool.add(worktree, session.agent, "override", detail)
        warning = f"gitsem warning (GITSEM_OVERRIDE lets it through): {refusal.message}"
        return Ruling(is_denied=False, lines=[warning])
    if call.is_shell:
        told.take_news(worktree, decision.held, about_shell=True)
    intent = write_policy.own_intent(session)
    spool.add(
        worktree, session.agent, "write-refused", summary, refused=_holders(decision), intent=intent
    )
    return Ruling(is_denied=True, lines=[*describe(refusal), *remarks])


def _refusal(session: Session, worktree: WorktreePaths, decision: Decision, cwd: str) -> Refusal:
    """The policy's refusal, with commands that run from the agent's folder."""
    is_elsewhere = paths.root_of(cwd) != worktree.root
    session.repo.prefix = "" if is_elsewhere else f"{cwd}/"[len(worktree.root) + 1 :]
    refusal = write_policy.refusal(
        session, decision, opening="gitsem: write refused:", retry="write"
    )
    if is_elsewhere:
        refusal.hints.insert(0, Hint("in that worktree:", text.command("cd", worktree.root)))
    return refusal


def _holders(decision: Decision) -> dict[str, str | None]:
    """Each refused scope, with its holder if it has one."""
    hot = {scope.text: None for scopes in decision.unclaimed_hot.values() for scope in scopes}
    held = {scope.text: lease.agent for lease, scopes in decision.held.items() for scope in scopes}
    return {**hot, **held}


def _note_rules(worktree: WorktreePaths, session: Session) -> None:
    """Write the configuration down for the fast path."""
    target = session.repo.target_if_any
    tips = (target.ref, f"refs/heads/{target.branch}") if target else ("refs/heads/",)
    watched = ("config", "packed-refs", "reftable/tables.list", *tips, session.config_path)
    sources = {name: paths.signature(os.path.join(worktree.common_dir, name)) for name in watched}
    session.refresh()  # the files are read after their signatures, so a change between is noticed
    target = session.repo.target_if_any
    try:
        settings = session.config
    except ConfigError as error:  # claims still hold
        paths.leave_trace(worktree.root, "the guard went by the default configuration", error)
        settings = session.config = Config()
    rules: fast_path.Rules = {
        "format": sidecar.FORMAT,
        "sources": sources,
        "ignore_case": session.repo.ignore_case,
        "strict": settings.claims_enforce == "strict",
        "hot": [patterns for _, patterns in settings.hot],
        "auto": settings.claims_auto,
        "local_target": (target.ref, target.tip) if target and not session.repo.shared else None,
    }
    paths.write_whole(worktree.rules, json.dumps(rules))
