"""Completing a landing's note, and the review items for its overrides."""

import time
from collections.abc import Mapping, Sequence
from itertools import islice

from gitsem.accord import overrides, review
from gitsem.accord.overrides import Override
from gitsem.accord.review import ReviewItem, ReviewKind
from gitsem.git.run import Git
from gitsem.store.landing_note import GateRecord, LandedOverride, Landing


def for_landing(
    git: Git,
    landing: Landing,
    gate: GateRecord | None,
    declared: Sequence[Override],
    *,
    known: Sequence[Landing],
    lifted_paths: Mapping[str, Sequence[str]],
) -> tuple[Landing, list[ReviewItem]]:
    """The finished note, and one review item for each override that its agent declared.

    `known` are the landings that an override may cover, the most telling first.
    `lifted_paths` has, by an override's id, the paths for which it was needed.
    """
    noted, items = [], []
    for override in declared:
        unique = {x.commit: x for x in known}.values()
        covered = list(
            islice((x for x in unique if override.covers(git, x)), overrides.MOST_RANGES)
        )
        paths = lifted_paths.get(override.id, [])
        noted.append(
            LandedOverride(
                id=override.id,
                source=override.source,
                to=override.to,
                text=override.text,
                lifted=paths,
                covers=[overrides.span(x) for x in covered],
            )
        )
        item = review.about_landing(
            ReviewKind.OVERRIDE,
            by_content(git, landing),
            words=override.text,
            theirs=covered[0] if covered else None,
            paths=paths,
            key=override.id,
        )
        items.append(item._replace(against=item.against or override.to))
    return landing._replace(at=time.time(), gate=gate, overrides=noted), items


def by_content(git: Git, landing: Landing) -> Landing:
    """The landing, known by its tree: what a person accepted stays so if only a message changes."""
    return landing._replace(source=git.resolve(landing.source, "tree") or landing.source)
