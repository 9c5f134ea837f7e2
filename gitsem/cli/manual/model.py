"""A command and its options, as the man pages and the completions read them."""

from typing import NamedTuple


class Option(NamedTuple):
    flags: list[str]  # none for an operand
    value: str  # the name of what it takes, if anything
    choices: list[str]
    help: str


class Command(NamedTuple):
    name: str
    usage: str
    description: str
    epilog: str
    options: list[Option]
    subcommands: list["Command"]

    @property
    def flags(self) -> list[str]:
        return [flag for option in self.options for flag in option.flags]

    @property
    def operand(self) -> Option | None:
        return next((option for option in self.options if not option.flags), None)
