"""The write guard's slow path: deciding, and wording it. It works on a copy of the database."""

import json
import os
import sqlite3
import tempfile
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress

from gitsem import identity, text
from gitsem.claims import leases, writes
from gitsem.claims.arguments import claim_command
from gitsem.claims.leases import Lease
from gitsem.claims.scopes import Scope
from gitsem.claims.write_policy import held_refusal, own_intent
from gitsem.config import Config
from gitsem.errors import ConfigError, Hint, Refusal, describe
from gitsem.guard import hook, spool
from gitsem.guard import paths as places
from gitsem.guard.paths import Place
from gitsem.guard.payloads import Call
from gitsem.store import sidecar
from gitsem.store.session import Session


def judge(place: Place, scopes: list[Scope], call: Call) -> tuple[bool, list[str]]:
    """Whether the write is denied, and what the model is told."""
    with _on_a_copy(place) as session:
        agent = session.agent
        if identity.switched_on("GITSEM_HOOK_OFF"):
            paths = text.listed(dict.fromkeys(scope.path for scope in scopes))
            spool.add(place, agent, "hook-off", f"GITSEM_HOOK_OFF skipped {paths}")
            return False, []
        _note_rules(place, session)
        found = writes.obstacles(session, scopes)
        strict = session.config.claims_enforce == "strict"
        unwarned = unmentioned(place, list(found.held))
        # Gemini passes nothing on before a tool; the hook after it mentions these.
        news = [] if call.program == "gemini" else unmentioned(place, found.nearby)
        remarks = [f"gitsem: {line}" for line in leases.describe(news, 3)]
        held = found.held if unwarned or strict else {}
        if not held and not found.unclaimed_hot:
            return False, remarks

        cwd = os.path.realpath(call.cwd)
        elsewhere = places.root_of(cwd) != place.root
        session.repo.prefix = "" if elsewhere else f"{cwd}/"[len(place.root) + 1 :]
        refusal = worded(session, "write refused:", found._replace(held=held))
        if elsewhere:
            refusal.hints.insert(0, Hint("in that worktree:", text.command("cd", place.root)))
        summary = refusal.message.split("\n")[0]
        if identity.switched_on("GITSEM_OVERRIDE"):
            spool.add(place, agent, "override", f"GITSEM_OVERRIDE in the write guard: {summary}")
            return False, [f"gitsem warning (GITSEM_OVERRIDE lets it through): {refusal.message}"]
        if not strict and not found.unclaimed_hot:
            words = "if you must, write again; it cannot land while they hold it exclusively"
            refusal.hints.append(Hint(words))
        holders = {s.text: None for group in found.unclaimed_hot.values() for s in group} | {
            s.text: lease.agent for lease, group in held.items() for s in group
        }
        spool.add(place, agent, "write-refused", summary, holders, own_intent(session))
        return True, [*describe(refusal), *remarks]


def worded(session: Session, opening: str, found: writes.Obstacles) -> Refusal:
    refusals = [held_refusal(session, f"gitsem: {opening}", found.held)] if found.held else []
    for name, scopes in found.unclaimed_hot.items():
        message = (
            f"gitsem: {opening} {text.listed([scope.text for scope in scopes])} is in the hot "
            f"class {text.shown(name)}, which is written only under an exclusive claim"
        )
        options = ("-m", own_intent(session), "--wait")
        command = claim_command(scopes[:1], session.repo.prefix, *options)
        refusals.append(Refusal(message, [Hint("claim the class first:", command)]))
    hints = [hint for refusal in refusals for hint in refusal.hints]
    return Refusal("\n".join(refusal.message for refusal in refusals), hints)


def _first_time(place: Place, lease: Lease) -> bool:
    marker = place.marker(lease.id, lease.epoch)
    os.makedirs(os.path.dirname(marker), exist_ok=True)
    try:
        os.close(os.open(marker, os.O_CREAT | os.O_EXCL, 0o666))
    except FileExistsError:
        return False
    return True


def unmentioned(place: Place, found: list[Lease]) -> list[Lease]:
    """Those that the caller has not been told of. From now on it has."""
    return [lease for lease in found if _first_time(place, lease)]


@contextmanager
def _on_a_copy(place: Place) -> Iterator[Session]:
    """The roll call must run, to name a new worktree and to find dead holders, and it writes."""
    with tempfile.TemporaryDirectory(prefix="gitsem-guard-") as folder:
        path = os.path.join(folder, sidecar.FILE)
        with closing(hook.read_only(place)) as real, closing(sqlite3.connect(path)) as copy:
            real.execute("BEGIN")  # a backup would wait for the lock without end
            real.execute("SELECT 1 FROM meta").fetchall()
            copy.execute("PRAGMA synchronous = OFF")
            real.backup(copy)
        session = Session(place.root)
        with closing(sidecar.Sidecar(folder)) as session.db:
            session.db.run("PRAGMA synchronous = OFF")
            yield session


def _note_rules(place: Place, session: Session) -> None:
    """Signatures are taken before the files are read, so a change in between is noticed."""
    with suppress(ConfigError):
        _ = session.config  # it may say that the target is upstream
    target = session.repo.target_if_any
    tips = (target.ref, f"refs/heads/{target.branch}") if target else ("refs/heads/",)
    watched = ("config", "packed-refs", "reftable/tables.list", *tips, session.config_path)
    sources = {name: places.signature(os.path.join(place.common_dir, name)) for name in watched}
    session.refresh()
    try:
        settings = session.config
    except ConfigError as error:  # claims still hold
        places.leave_trace(place.root, "the guard went by the default configuration", error)
        settings = session.config = Config()
    rules = {
        "format": sidecar.FORMAT,
        "sources": sources,
        "ignore_case": session.repo.ignore_case,
        "strict": settings.claims_enforce == "strict",
        "hot": [patterns for _, patterns in settings.hot],
    }
    places.publish(os.path.join(place.folder, hook.RULES), json.dumps(rules))
