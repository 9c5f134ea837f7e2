"""Man pages and shell completions, made from the verbs' own parsers."""

import argparse
from importlib import import_module

from gitsem.cli import SEM_COMMANDS, VERBS
from gitsem.cli.manual import completion, man
from gitsem.cli.manual.model import Command, Option


def commands() -> list[Command]:
    """Every verb, with the subcommands of `git sem` beneath it."""
    modules = {verb: import_module(f"gitsem.cli.{verb}") for verb in VERBS}
    verbs = {verb: _read(verb, module.parser()) for verb, module in modules.items()}
    subcommands = [_read(name, modules["sem"].subparser(name)) for name in SEM_COMMANDS]
    verbs["sem"] = verbs["sem"]._replace(subcommands=subcommands)
    return list(verbs.values())


def files() -> dict[str, str]:
    """What goes under PREFIX/share."""
    found = {}
    for verb in commands():
        name = f"git-{verb.name}"
        found[f"man/man1/{name}.1"] = man.page(verb)
        found[f"bash-completion/completions/{name}"] = completion.bash(verb)
        found[f"zsh/site-functions/_{name}"] = f"#compdef {name}\n{completion.zsh_body(verb)}"
        found[f"fish/vendor_completions.d/{name}.fish"] = completion.fish(verb)
    return found


def _read(name: str, parser: argparse.ArgumentParser) -> Command:
    options = [
        Option(
            flags=list(action.option_strings),
            value="" if action.nargs == 0 else str(action.metavar or action.dest.upper()),
            choices=list(map(str, action.choices or ())),
            help=action.help or "",
        )
        for action in parser._actions
    ]
    return Command(
        name=name,
        usage=" ".join(parser.format_usage().split()[1:]),
        description=parser.description or "",
        epilog=parser.epilog or "",
        options=options,
        subcommands=[],
    )
