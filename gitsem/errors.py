"""Every way a verb can say no. Each carries a fixed reason, and the commands to run next."""

from collections.abc import Iterable
from typing import NamedTuple


class Hint(NamedTuple):
    """Advice, and a command that runs as it stands."""

    text: str
    command: str | None = None


class GitsemError(Exception):
    """gitsem itself, or something it relies on, broke."""

    exit_code = 1
    reason = "internal"

    def __init__(self, message: str, hints: Iterable[Hint] = (), *, reason: str = "") -> None:
        super().__init__(message)
        self.message = message
        self.hints = list(dict.fromkeys(hints))
        self.reason = reason or self.reason


class UsageError(GitsemError):
    """Bad input. Nothing was changed."""

    exit_code = 2
    reason = "usage"


class ConfigError(UsageError):
    reason = "config"


class RepositoryError(UsageError):
    """There is no repository here, or gitsem cannot work in it."""

    reason = "repository"


class Refusal(GitsemError):
    """Coordination said no."""

    exit_code = 3
    reason = "refused"
