"""Carried commits that their maker has since amended or dropped, and landed without."""

from collections.abc import Iterator, Sequence

from gitsem import text
from gitsem.accord.authorship import mark
from gitsem.accord.overrides import Override
from gitsem.errors import Hint
from gitsem.git import log
from gitsem.landing.candidate import Candidate
from gitsem.landing.entries import Problem
from gitsem.landing.parts import Part
from gitsem.landing.scene import Scene
from gitsem.store.landings import Landing


def check(
    scene: Scene,
    candidate: Candidate,
    parts: Sequence[Part],
    landed: Sequence[Landing],
    declared: Sequence[Override],
) -> Iterator[Problem]:
    """To land them would bring back, in their maker's name, what it took out."""
    for part in parts[:-1]:
        old = part.landing
        later = next(
            (
                x
                for x in landed
                if (x.agent, x.branch) == (old.agent, old.branch)
                and x.via != "carried"
                and x.at > old.at
            ),
            None,
        )
        paths = [path for path in part.changes if path in candidate.changes]
        if not (later and paths) or any(o.covers(scene.git, later) for o in declared):
            continue
        tip = scene.session.repo.tip(old.branch)
        unlanded = (
            log.commits(scene.git, [tip, f"^{scene.onto.tip}", f"^{later.source}"]) if tip else []
        )
        if {mark(c.authored, c.message) for c in unlanded} >= {
            mark(c.authored, c.message) for c in part.commits[:1]
        }:
            continue
        lines = [
            f"it carries an old version of {old.agent}'s commits, in {text.listed(paths)}",
            f"  {old.agent} has landed since, without it: {text.quoted(later.goal)}",
        ]
        under = part.commits[-1].parents[0]
        onto = under if any(commit.id == under for commit in candidate.commits) else scene.onto.name
        drop = text.command("git", "rebase", "--onto", onto, part.commits[0].id)
        keep = text.command(
            "git", "plan", f"--override={old.agent}", "-m", candidate.entry.intent[:200]
        )
        hints = [
            Hint("leave those commits out:", drop),
            Hint("or, if they are needed, say why:", keep),
        ]
        yield Problem("lost-work", lines, paths, hints, [old.agent])
