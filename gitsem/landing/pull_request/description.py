"""A pull request's description, in Markdown. What a reviewer must not miss comes first."""

from collections.abc import Mapping, Sequence

from gitsem import text
from gitsem.accord.rejections import Rejection
from gitsem.history.undone import undone
from gitsem.store.landing_note import LandedOverride, Landing, Via

_MOST_CHARACTERS = 60_000  # GitHub takes 65,536


def body(noted: Sequence[Landing]) -> str:
    """`noted` are the landings that it would make, the branch's own last."""
    carried = [landing for landing in noted if landing.is_carried]
    own = [landing for landing in noted if not landing.is_carried]
    sections = {
        "Overrides": [_override(x.agent, override) for x in noted for override in x.overrides],
        "Goal": [_plain(x.goal) for x in own],
        "Why": [_plain(reason) for x in own for reason in x.reasons],
        "Agreements": [
            f"with {_plain(message.to)}: {_plain(message.text)}"
            for x in noted
            for message in x.agreements
        ],
        "Also contains": [f"{_plain(x.agent)}'s work: {_plain(x.goal)}" for x in carried],
    }
    return _markdown(sections)


def of_many(noted: Sequence[Landing], rejected: Sequence[Rejection]) -> str:
    """For all that the target has and the upstream lacks, oldest first."""
    taken_back = undone(noted[::-1])
    decisions = [_override(x.agent, override) for x in noted for override in x.overrides]
    decisions += [
        f"{_plain(x.by)} rejected {_plain(x.item.agent)}'s {_plain(x.item.kind)}: {_plain(x.why)}"
        for x in rejected
    ]
    sections = {
        "Decisions": decisions,
        "Tasks": [
            f"{_plain(x.agent)}: {_plain(x.goal[:300])} ({x.commit[:12]}"
            + (", undone)" if x.commit in taken_back else ")")
            for x in noted
            if x.via is not Via.SYNC
        ],
        "Adapted": [
            f"{_plain(x.agent)} rewrote {_plain(piece.agent)}'s work in {_plain(piece.path)}"
            for x in noted
            for piece in x.adapted
        ],
        "Settled": [
            f"{_plain(file.path)}, for {_plain(x.branch)}, by {_plain(file.by)}"
            for x in noted
            for file in x.settled
        ],
    }
    whole = _markdown(sections)
    if len(whole) <= _MOST_CHARACTERS:
        return whole
    return whole[:_MOST_CHARACTERS].rpartition("\n")[0] + "\n\nThe rest is in the commits.\n"


def _markdown(sections: Mapping[str, Sequence[str]]) -> str:
    lists = {title: "".join(f"- {x}\n" for x in items) for title, items in sections.items()}
    return "\n".join(f"## {title}\n\n{items}" for title, items in lists.items() if items)


def _override(agent: str, override: LandedOverride) -> str:
    where = f" ({_plain(text.listed(override.lifted))})" if override.lifted else ""
    does = "keeps, in another form, the work of" if override.is_kept else "overrides"
    return f"{_plain(agent)} {does} {_plain(override.to)}: {_plain(override.text)}{where}"


def _plain(words: str) -> str:
    """An agent's words read as typed, and cannot hide the rest or become a link or an image."""
    return text.markdown(text.clean(words))
