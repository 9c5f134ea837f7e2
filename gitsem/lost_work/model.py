"""What the lost-work check finds."""

from collections.abc import Sequence
from enum import StrEnum
from typing import NamedTuple

from gitsem.store.landing_note import Landing


class LossKind(StrEnum):
    """How a landed change is lost. The values appear in JSON."""

    DROPPED = "dropped"  # lines that it added are gone
    PUT_BACK = "put-back"  # the file is as it was before the change


class Loss(NamedTuple):
    """What one landing loses in one file."""

    landing: Landing
    path: str
    kind: LossKind
    lines: Sequence[str]  # those that are gone, or else those that came back
