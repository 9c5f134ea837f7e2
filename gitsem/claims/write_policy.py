"""Whether an agent may write a path: the one rule, and its one wording.

The write guard, the hook after a write and pre-commit each find the `obstacles`, call `decide`
and report its `refusal`. They differ only in where they remember that an agent has been warned.
guard/fast_path.py repeats just enough of this to prove that there is nothing to say.
"""

from collections.abc import Sequence
from typing import NamedTuple

from gitsem import errors, text
from gitsem.claims import aliases, hot, leases
from gitsem.claims.arguments import claim_command
from gitsem.claims.leases import Lease, Mode
from gitsem.claims.scopes import Scope
from gitsem.config import Config
from gitsem.errors import Hint, Refusal
from gitsem.store.intents import stated_intent
from gitsem.store.session import Session

_UNREADABLE = "it is deleted, does not parse, or the edit could not be read"
_MOST_SCOPES_NAMED = 5
_MOST_LEASES_NAMED = 20

Held = dict[Lease, list[Scope]]  # others' leases that block writing, with what each blocks
UnclaimedHot = dict[str, list[Scope]]  # what lies in a hot class that the agent lacks, by class


class Obstacles(NamedTuple):
    """What a write meets."""

    held: Held
    nearby: list[Lease]  # others' leases that do not block it
    unclaimed_hot: UnclaimedHot


class Decision(NamedTuple):
    """The grounds on which a write is refused. With none, it is allowed."""

    held: Held
    unclaimed_hot: UnclaimedHot
    may_insist: bool  # whether the same write will be allowed the next time

    @property
    def is_refused(self) -> bool:
        return bool(self.held or self.unclaimed_hot)


def obstacles(session: Session, scopes: Sequence[Scope]) -> Obstacles:
    """What the caller would meet by writing these scopes. This only reads."""
    agent, ignore_case = session.agent, session.repo.ignore_case
    scopes = aliases.composed(session.repo, scopes)
    held: Held = {}
    nearby: dict[Lease, None] = {}
    for scope in scopes:
        met = _as_of_now(session, leases.near(session.db, scope, ignore_case))
        is_sharing = any(
            x.agent == agent and x.mode is not Mode.INTENT and x.scope.contains(scope, ignore_case)
            for x in met
        )
        for lease in (x for x in met if x.agent != agent):
            if lease.mode is Mode.EXCLUSIVE or (lease.mode is Mode.SHARED and not is_sharing):
                held.setdefault(lease, []).append(scope.claimable)
            else:
                nearby[lease] = None
    return Obstacles(
        held=held,
        nearby=[lease for lease in nearby if lease not in held],
        unclaimed_hot=_unclaimed_hot(session, scopes),
    )


def decide(found: Obstacles, settings: Config, *, was_warned: bool) -> Decision:
    """Whether the agent may write. `was_warned`: it has been told of every lease in its way.

    A hot class always needs a claim. Another's lease refuses a write every time under
    `enforce = "strict"`, and once under "warn".
    """
    is_strict = settings.claims_enforce == "strict"
    return Decision(
        held=found.held if is_strict or not was_warned else {},
        unclaimed_hot=found.unclaimed_hot,
        may_insist=not is_strict and not found.unclaimed_hot,
    )


def refusal(session: Session, decision: Decision, *, opening: str, retry: str | None) -> Refusal:
    """Word a decision to refuse. `retry` is the verb for trying again, if the write is undone."""
    parts = [held_refusal(session, opening, decision.held)] if decision.held else []
    for name, scopes in decision.unclaimed_hot.items():
        parts.append(_hot_refusal(session, opening, name, scopes))
    whole = errors.together(parts)
    assert whole
    if retry and decision.may_insist:
        advice = f"if you must, {retry} again; it cannot land while they hold it exclusively"
        whole.hints.append(Hint(advice))
    return whole


def held_refusal(
    session: Session, opening: str, held: Held, why_whole: str = _UNREADABLE
) -> Refusal:
    """Who holds what, and the claim that waits for them.

    `why_whole` says why a write counts as one to all of a file whose symbols are claimed.
    """
    lines = leases.describe(list(held))
    whole = {x.scope.path for x in held if x.scope.symbol and Scope(x.scope.path) in held[x]}
    if whole:
        lines.append(f"{text.listed(sorted(whole))} counts as a whole file: {why_whole}")

    scopes = list(dict.fromkeys(scope for blocked in held.values() for scope in blocked))
    if len(scopes) > _MOST_SCOPES_NAMED:
        scopes = list(dict.fromkeys(lease.scope for lease in held))[:_MOST_LEASES_NAMED]
    options = ["-m", own_intent(session)]
    advice = "wait for it and take over their result:"
    if all(lease.mode is Mode.SHARED for lease in held):
        options += ["--mode", Mode.SHARED]
        advice = "share it with them:"
    hints = [
        Hint(advice, claim_command(scopes, session.repo.prefix, *options, "--wait")),
        Hint("or work elsewhere first. Do not drop your task."),
    ]
    return Refusal(f"{opening} " + "\n".join(lines), hints, reason="held")


def own_intent(session: Session) -> str:
    """Words for -m in a hint, and for an automatic claim."""
    branch = session.repo.here.branch or "a detached HEAD"
    return stated_intent(session, session.agent) or f"work on {branch}"


def _hot_refusal(session: Session, opening: str, name: str, scopes: Sequence[Scope]) -> Refusal:
    message = (
        f"{opening} {text.listed([scope.text for scope in scopes])} is in the hot class "
        f"{text.shown(name)}, which is written only under an exclusive claim"
    )
    command = claim_command(scopes[:1], session.repo.prefix, "-m", own_intent(session), "--wait")
    return Refusal(message, [Hint("claim the class first:", command)], reason="hot")


def _unclaimed_hot(session: Session, scopes: Sequence[Scope]) -> UnclaimedHot:
    ignore_case = session.repo.ignore_case
    if not (classes := hot.touched(session.config, scopes, ignore_case)):
        return {}
    live = _as_of_now(session, leases.live(session.db))
    mine = [x.scope for x in live if x.agent == session.agent and x.mode is Mode.EXCLUSIVE]
    unclaimed = {}
    for name, members in classes.items():
        if not all(any(own.contains(member, ignore_case) for own in mine) for member in members):
            inside = (s for s in scopes if any(s.meets(member, ignore_case) for member in members))
            unclaimed[name] = [scope.claimable for scope in inside]
    return unclaimed


def _as_of_now(session: Session, stored: Sequence[Lease]) -> list[Lease]:
    """The leases as they will be once removed and renamed worktrees have been recorded.

    The guard needs this, since it may not write.
    """
    roster, current = session.roster, []
    for lease in stored:
        if lease.home:
            current.append(lease)
        elif lease.worktree not in roster.removed_ids:
            agent = roster.new_names.get(lease.agent, lease.agent)
            branch = roster.new_branches.get(lease.worktree, lease.branch)
            current.append(lease._replace(agent=agent, branch=branch))
    return current
