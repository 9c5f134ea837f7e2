"""Writing the caller's plan, notes, agreements, overrides and the shared direction."""

from collections.abc import Mapping, Sequence

from gitsem import identity, text
from gitsem.accord import overlap_notices, paperwork, records, signing
from gitsem.claims import grant, leases
from gitsem.claims.scopes import Scope
from gitsem.errors import Hint, UsageError
from gitsem.history import landed, work_start
from gitsem.store import audit, landings, ledger
from gitsem.store.intents import note_goal
from gitsem.store.ledger import Record
from gitsem.store.session import Session

MAX_ITEMS = 1000
_TOUCHES_SECONDS = 86400


def plan(
    session: Session, goal: str | None, lists: Mapping[str, Sequence[str]], next_: str | None
) -> tuple[Record, bool]:
    """With a goal, the lists that are given replace the old ones; without, they are added to.

    Also says whether others will be shown it.
    """
    agent = session.agent
    old = paperwork.from_records(agent, records.read(session.repo, [agent])[agent], None).plan
    if old is None and goal is None:
        here = session.repo.here
        old = overlap_notices.survey(session).work(agent, here.branch, here.head).paperwork.plan
    if old is None and goal is None:
        raise UsageError(f'{agent} has no open plan to add to: give its goal with -m "..."')
    old = old or {"touches": [], "depends": [], "tests": [], "next": ""}
    fields = {
        name: list(dict.fromkeys([*(old[name] if goal is None or not new else ()), *new]))
        for name, new in lists.items()
    }
    if max(map(len, fields.values())) > MAX_ITEMS:
        raise UsageError(f"a plan's lists take at most {MAX_ITEMS} paths each; name directories")
    record, shown = _store(
        session,
        "plan",
        goal=goal or old["goal"],
        next=old["next"] if next_ is None else next_,
        **fields,
    )
    if shown:
        note_goal(session, agent, record["goal"])
        _announce(session, record)
    work_start.sight(session)
    return record, shown


def message(session: Session, kind: str, to: str, words: str) -> tuple[Record, bool]:
    repo, more = session.repo, {}
    if kind == "override":
        more = {"upto": repo.landed_tips}
    record, shown = _store(session, kind, to=to, text=words, **more)
    if shown and kind != "override" and to != session.agent:  # an override is told when it lands
        overlap_notices.deliver(session, session.agent, to, record)
    return record, shown


def direction(session: Session, words: str) -> tuple[Record, bool]:
    return _store(session, "direction", text=words)


def recipient(session: Session, typed: str) -> str:
    """The agent that is meant. A misspelt name would be a note that nobody reads."""
    typed, repo = text.clean(typed), session.repo
    names = [member.agent for member in session.everyone]
    if typed in names:
        return typed
    names += [name for (name,) in session.db.rows("SELECT DISTINCT agent FROM leases")]
    names += records.writers(repo)
    branches = repo.git.text("for-each-ref", "--format=%(refname:lstrip=2)", "refs/heads/")
    names += filter(None, map(identity.name_in_branch, branches.split()))
    if repo.target_if_any:
        logged = landings.log(repo.git, f"-{landed.MOST_COMMITS}", *repo.landed_tips)
        names += [x.landing.agent for x in logged.values()]
    if matches := [name for name in names if paperwork.same_name(typed, name)]:
        return typed if typed in matches else matches[0]

    import difflib

    nearest = difflib.get_close_matches(typed[: identity.MAX_NAME], set(names), 1)
    guess = f"; did you mean {nearest[0]}?" if nearest else ""
    hint = Hint("see who is here:", "git sem status")
    raise UsageError(f"there is no agent {text.quoted(typed)}{guess}", [hint])


def _store(session: Session, kind: str, **fields: object) -> tuple[Record, bool]:
    repo, agent = session.repo, session.agent
    record = ledger.new_record(kind, agent=agent, branch=repo.here.branch, **fields)
    record = signing.signed(repo, record)
    target = repo.target_if_any
    trust = paperwork.trust_of(
        session, target.tip if target else None, session.config.accord_signed
    )
    shown = trust is None or trust.wrote(agent, record)

    def void(old: Record) -> bool:
        """Once the agent can sign, what it wrote before it could no longer stands in its way."""
        written = old.get("kind") not in ("landed", "proposed")
        return trust is not None and shown and written and not trust.wrote(agent, old)

    records.add(repo, agent, record, void)
    with session.db.transaction():
        said = text.quoted(record.get("goal") or record["text"]) if shown else "(unsigned)"
        audit.record(
            session.db, agent, kind, f"to {record['to']}: {said}" if "to" in record else said
        )
        leases.renew(session.db, agent)
        session.sign_in()
    return record, shown


def _announce(session: Session, plan: Record) -> None:
    """Touches show to others as `intent` claims."""
    mine = leases.live(session.db, session.agent)
    leases.end(
        session.db,
        [
            x
            for x in mine
            if x.origin == "plan"
            or ((x.origin, x.mode) == ("auto", "intent") and x.scope.text in plan["touches"])
        ],
        "replaced",
    )
    held = {x.scope for x in leases.live(session.db, session.agent)}
    if scopes := [scope for scope in map(Scope.of_pattern, plan["touches"]) if scope not in held]:
        grant.claim(
            session, grant.Request(scopes, plan["goal"], "intent", _TOUCHES_SECONDS, "plan")
        )
