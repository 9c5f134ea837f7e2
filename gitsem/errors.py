"""Every way a verb can say no. Each carries a fixed reason, and the commands to run next."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple, TypeVar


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
    """The configuration file, or a `gitsem.*` setting of git, is wrong."""

    reason = "config"


class RepositoryError(UsageError):
    """There is no repository here, or gitsem cannot work in it."""

    reason = "repository"


class Refusal(GitsemError):
    """Coordination said no."""

    exit_code = 3
    reason = "refused"


_Error = TypeVar("_Error", bound=GitsemError)


def describe(error: GitsemError) -> list[str]:
    """The lines that a reader sees: the message, then each hint."""
    lines = (error.message if isinstance(error, Refusal) else f"error: {error.message}").split("\n")
    for hint in error.hints:
        if hint.text:
            lines.append(f"hint: {hint.text}")
        if hint.command:
            lines.append(f"hint:   {hint.command}")
    return lines


def together(errors: Sequence[_Error]) -> _Error | None:
    """Several as one error. It goes by the gravest, or else the first."""
    if len(errors) < 2:
        return errors[0] if errors else None
    worst = min(errors, key=lambda error: (error.exit_code, error.reason == "timeout"))
    worst.hints = list(dict.fromkeys(hint for error in errors for hint in error.hints))
    worst.message = "\n".join(error.message for error in errors)
    return worst
