"""What is due when the target is found somewhere new."""

from gitsem.git import log
from gitsem.git.repo import Target
from gitsem.git.run import Oid
from gitsem.store import landings
from gitsem.store.locks import locked
from gitsem.store.session import Session

_MOST_HEARD = 200


def hear_of_landings(session: Session, notes: Oid) -> None:
    """Other clones' landings. Their notes can come long after their commits."""
    from gitsem.landing.publish import after_landing

    db, git = session.db, session.repo.git
    with locked(db.folder, "following"):
        last, tip = db.get("heard"), session.repo.destination.tip
        if last is not None and last != notes:
            ours = "SELECT 1 FROM queue WHERE source = ? AND kind != 'check'"
            new = landings.noted_between(git, git.resolve(last) if last else None, notes)
            new = [x for x in new[-_MOST_HEARD:] if not db.value(ours, x.source)]
            if new := [x for x in new if git.contains(tip, x.commit) and git.resolve(x.base)]:
                after_landing.landed_elsewhere(session, new)
        db.put("heard", notes)


def take_note(session: Session, target: Target) -> None:
    db, git, key = session.db, session.repo.git, f"seen {target.ref}"
    with locked(db.folder, "following"):
        if (last := db.get(key)) == target.tip:
            return
        past = log.past_tips(git, target.ref, 20)
        request = "".join(f"{name}\n" for name in [*past, last or target.tip, f"^{target.tip}"])
        lacked = ("rev-list", "--ignore-missing", "--stdin")
        if dropped := git.text(*lacked, stdin=request.encode()).split():
            from gitsem.history import relocate

            relocate.notes(session.repo, target.tip, dropped)
        if target.remote:
            from gitsem.landing.pull_request import record_merged

            record_merged.recognise(session, target, last)
        db.put(key, target.tip)
