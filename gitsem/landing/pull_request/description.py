"""A pull request's description, in Markdown. What a reviewer must not miss comes first."""

import re
from collections.abc import Sequence

from gitsem import text
from gitsem.store.landings import Landing


def body(noted: Sequence[Landing]) -> str:
    """`noted` are the landings that it would make, the branch's own last."""
    carried = [x for x in noted if x.via == "carried"]
    own = [x for x in noted if x.via != "carried"]
    sections = {
        "Overrides": [
            f"{_plain(x.agent)} overrides {_plain(o['to'])}: {_plain(o['text'])}"
            + (f" ({_plain(text.listed(o['lifted']))})" if o["lifted"] else "")
            for x in noted
            for o in x.overrides
        ],
        "Goal": [_plain(x.goal) for x in own],
        "Why": [_plain(reason) for x in own for reason in x.reasons],
        "Agreements": [
            f"with {_plain(a['to'])}: {_plain(a['text'])}" for x in noted for a in x.agreements
        ],
        "Also contains": [f"{_plain(x.agent)}'s work: {_plain(x.goal)}" for x in carried],
    }
    return "\n".join(
        f"## {title}\n\n" + "".join(f"- {item}\n" for item in items)
        for title, items in sections.items()
        if items
    )


def _plain(words: str) -> str:
    """An agent's words can neither hide the rest in a comment nor become a link or an image."""
    return re.sub(r"[\\<\[`]", r"\\\g<0>", text.clean(words))
