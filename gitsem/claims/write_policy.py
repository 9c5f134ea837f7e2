"""The refusal of a write into a held scope, as the shell and the hooks word it."""

from gitsem import text
from gitsem.claims import leases
from gitsem.claims.arguments import claim_command
from gitsem.claims.leases import Lease
from gitsem.claims.scopes import Scope
from gitsem.errors import Hint, Refusal
from gitsem.store.intents import stated_intent
from gitsem.store.session import Session

UNREADABLE = "it is deleted, does not parse, or the edit could not be read"


def held_refusal(
    session: Session, opening: str, held: dict[Lease, list[Scope]], why_whole: str = UNREADABLE
) -> Refusal:
    blocked = list(dict.fromkeys(scope for scopes in held.values() for scope in scopes))
    scopes = blocked if len(blocked) <= 5 else list(dict.fromkeys(x.scope for x in held))[:20]
    shared = all(lease.mode == "shared" for lease in held)
    advice = "share it with them:" if shared else "wait for it and take over their result:"
    options = ("-m", own_intent(session), *(("--mode", "shared") if shared else ()), "--wait")
    hints = [
        Hint(advice, claim_command(scopes, session.repo.prefix, *options)),
        Hint("or work elsewhere first. Do not drop your task."),
    ]
    lines = leases.describe(list(held))
    whole = {x.scope.path for x in held if x.scope.symbol and Scope(x.scope.path) in held[x]}
    lines += [f"{text.listed(sorted(whole))} counts as a whole file: {why_whole}"] if whole else []
    return Refusal(f"{opening} " + "\n".join(lines), hints, reason="held")


def own_intent(session: Session) -> str:
    """Words for -m in a hint, and for an automatic claim."""
    branch = session.repo.here.branch or "a detached HEAD"
    return stated_intent(session, session.agent) or f"work on {branch}"
