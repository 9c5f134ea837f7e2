"""What is due when the target is found somewhere new."""

from gitsem.git import log
from gitsem.git.repo import Target
from gitsem.store.locks import locked
from gitsem.store.session import Session


def take_note(session: Session, target: Target) -> None:
    db, git, key = session.db, session.repo.git, f"seen {target.ref}"
    with locked(db.folder, "following"):
        if (last := db.get(key)) == target.tip:
            return
        past = log.past_tips(git, target.ref, 20)
        request = "".join(f"{name}\n" for name in [*past, last or target.tip, f"^{target.tip}"])
        lacked = ("rev-list", "--ignore-missing", "--stdin")
        if dropped := git.text(*lacked, stdin=request.encode()).split():
            from gitsem.accord import relocate

            relocate.notes(session.repo, target.tip, dropped)
        if target.remote:
            from gitsem.landing import elsewhere

            elsewhere.recognise(session, target, last)
        db.put(key, target.tip)
