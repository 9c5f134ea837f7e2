"""Man pages and shell completions, made from the verbs' own parsers."""

import argparse
from importlib import import_module
from typing import NamedTuple

from gitsem.cli import VERBS, sem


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


def commands() -> list[Command]:
    beneath = [_read(name, f"gitsem.cli.sem.{name}", []) for name in sem.COMMANDS]
    return [_read(verb, f"gitsem.cli.{verb}", beneath if verb == "sem" else []) for verb in VERBS]


def files() -> dict[str, str]:
    """What goes under PREFIX/share."""
    from gitsem.cli.manual import completion, man

    found = {}
    for verb in commands():
        name = f"git-{verb.name}"
        found[f"man/man1/{name}.1"] = man.page(verb)
        found[f"bash-completion/completions/{name}"] = completion.bash(verb)
        found[f"zsh/site-functions/_{name}"] = f"#compdef {name}\n{completion.zsh_body(verb)}"
        found[f"fish/vendor_completions.d/{name}.fish"] = completion.fish(verb)
    return found


def _read(name: str, module: str, subcommands: list[Command]) -> Command:
    parser: argparse.ArgumentParser = import_module(module).parser()
    options = [
        Option(
            list(action.option_strings),
            "" if action.nargs == 0 else str(action.metavar or action.dest.upper()),
            list(map(str, action.choices or ())),
            action.help or "",
        )
        for action in parser._actions
    ]
    usage = " ".join(parser.format_usage().split()[1:])
    return Command(name, usage, parser.description or "", parser.epilog or "", options, subcommands)
