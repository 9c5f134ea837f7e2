"""Which landings have been taken back by `git land --undo`."""

from collections.abc import Sequence

from gitsem.git.run import Oid
from gitsem.store.landing_note import UNDO_PREFIX, Landing


def undone(landings: Sequence[Landing]) -> dict[Oid, Landing]:
    """The undo that is in force for each undone landing, by that landing's commit.

    `landings` are newest first. An undo that has itself been undone no longer counts.
    """
    found: dict[Oid, Landing] = {}
    for place, undo in enumerate(landings):
        if undo.is_undo and undo.commit not in found:
            for earlier in landings[place + 1 :]:
                if _takes_back(undo, earlier):
                    found[earlier.commit] = undo
                    break
    return found


def _takes_back(undo: Landing, earlier: Landing) -> bool:
    if undo.undoes:
        return undo.undoes == earlier.source
    return undo.branch == UNDO_PREFIX + earlier.branch  # a note of the first release
