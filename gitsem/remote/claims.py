"""An explicit claim across clones: it is granted here only once the remote has it."""

import time
from collections.abc import Sequence

from gitsem.claims import grant, leases
from gitsem.claims.grant import Answer, Request
from gitsem.claims.leases import Lease
from gitsem.git.transport import Raced
from gitsem.remote.exchange import RemoteView, exchange
from gitsem.store.locks import locked
from gitsem.store.session import Session


def claim(
    session: Session, request: Request, *, steal: Sequence[Lease] | None = None, queue: bool = False
) -> Answer:
    """Grant a claim as `grant.claim` does, but only once the remote has accepted it."""
    db = session.db

    def attempt(remote: RemoteView) -> Answer:
        session.record_worktrees()  # these two run git, which a transaction must not
        session.require_valid_config()
        epoch = db.next_epoch()
        with locked(db.folder, grant.FENCE_LOCK, shared=True), db.rehearsal():
            granted = grant.claim(session, request, steal=steal, queue=queue, epoch=epoch).granted
            planned = remote.next_board()
        # A renewal is pushed too: the remote must say that the lease still stands.
        if granted:
            remote.push(planned)
        answer = grant.claim(session, request, steal=steal, queue=queue, epoch=epoch)
        on_board = all(
            (remote.me.id, x.epoch, x.scope.text) in planned.leases for x in answer.granted
        )
        if answer.granted and not (granted and on_board):  # something here changed in between
            raise Raced("the claim was overtaken in this clone")
        if answer.granted:
            remote.mirror(again=True)  # a lookup may have mirrored this version without the grant
        elif queue:
            leases.sweep(db)
            if (waiting := remote.next_board()) != remote.board:
                remote.push(waiting)
        return answer

    # The verb's own fetch serves its first try.
    since, session.started = session.started, time.time()
    return exchange(session, attempt, since)
