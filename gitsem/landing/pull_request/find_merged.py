"""Finding a branch's work on a target that somebody else merged, squashed or rebased it into."""

from collections.abc import Collection, Sequence

from gitsem.git import log
from gitsem.git.run import Git, Oid
from gitsem.history import arrival
from gitsem.history.arrival import Copy, Move
from gitsem.landing.pull_request.offered import Offer

_MOST_TIPS = 20  # what was merged need not be a branch's newest commit


def find(git: Git, moves: Sequence[Move], gained: Collection[Oid], offer: Offer) -> Copy | None:
    """The newest of the branch's commits that has arrived, and where.

    `moves` come oldest first, and `gained` is every commit that they brought.
    """
    moved_paths = {path for move in moves for path in move.paths}
    if moved_paths.isdisjoint(log.paths_of(offer.commits[id_] for id_ in offer.own)):
        return None
    merges = {id_ for id_, c in offer.commits.items() if len(c.parents) > 1 and id_ not in gained}
    for tip in _possible_tips(offer, merges, gained):
        history = log.reachable(offer.commits, tip)
        if not (own := [commit for id_, commit in history.items() if id_ in offer.own]):
            continue
        start = own[-1].parents[0] if own[-1].parents else None
        if merges & history.keys():
            start = git.merge_base(moves[-1].commit, tip)
        if not start:
            continue
        if tip in gained:
            copy = arrival.by_ancestry(git, moves, tip, start)
        else:
            copy = arrival.by_content(git, moves, tip, start, was_sent=tip in offer.sent)
        if copy:
            return copy._replace(original=own[0].id) if tip in offer.pushed else copy
    return None


def _possible_tips(offer: Offer, merges: Collection[Oid], gained: Collection[Oid]) -> list[Oid]:
    """The commits at which the branch may have been merged, newest first."""
    tips = [id_ for id_ in offer.commits if id_ in offer.own or id_ in merges]
    # A part of a branch that never left this clone can only resemble somebody else's work.
    sent = {id_ for tip in offer.sent for id_ in log.reachable(offer.commits, tip)}
    possible = [tip for tip in tips if tip == tips[0] or tip in sent or tip in gained]
    return [tip for tip in offer.pushed if tip not in gained] + possible[:_MOST_TIPS]
