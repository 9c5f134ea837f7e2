"""A verb's man page, which is what `git VERB --help` opens."""

import re
from collections.abc import Iterator

from gitsem import __version__
from gitsem.cli import VERBS
from gitsem.cli.manual.model import Command

_EXIT_STATUS = {
    "0": "fine",
    "3": "coordination said no: held, conflict, bounced or timed out",
    "2": "bad usage or configuration, or no repository; nothing was changed",
    "1": "gitsem broke; GITSEM_DEBUG=1 shows the traceback",
}
_ENVIRONMENT = {
    "GITSEM_AGENT": "the caller's name; else NAME of the branch agent/NAME, else the folder's",
    "GITSEM_HUMAN=1": "the caller is a person",
}


def page(verb: Command) -> str:
    return "".join(f"{line}\n" for line in _lines(verb))


def _lines(verb: Command) -> Iterator[str]:
    name, paragraphs = f"git-{verb.name}", verb.epilog.split("\n\n")
    yield f'.TH "{name.upper()}" 1 "" "gitsem {__version__}" "gitsem manual"'
    yield from (".nh", ".ad l", ".SH NAME", _text(f"{name} - {VERBS[verb.name]}"))
    yield from (".SH SYNOPSIS", _text(verb.usage), ".SH DESCRIPTION", _text(verb.description))
    for paragraph in paragraphs:
        if not paragraph.startswith(("examples:", "commands:")):
            yield from (".PP", ".nf", _text(paragraph), ".fi")
    yield ".SH OPTIONS"
    yield from _options(verb)
    if verb.subcommands:
        yield ".SH COMMANDS"
    for command in verb.subcommands:
        yield from (f".SS {_text(command.name)}", _text(command.description))
        yield from _options(command, apart_from=verb.flags)
    yield ".SH EXAMPLES"
    [examples] = [x.splitlines()[1:] for x in paragraphs if x.startswith("examples:")]
    for example in examples:
        typed, _, meaning = example.strip().partition("  ")
        yield from _item(typed, meaning.strip())
    for title, items in (("EXIT STATUS", _EXIT_STATUS), ("ENVIRONMENT", _ENVIRONMENT)):
        yield f".SH {title}"
        yield from (line for item in items.items() for line in _item(*item))
    yield ".SH SEE ALSO"
    yield _text(", ".join(f"git-{other}(1)" for other in VERBS if other != verb.name))


def _options(command: Command, apart_from: list[str] | None = None) -> Iterator[str]:
    for option in command.options:
        if not {*option.flags} & {*(apart_from or ())}:
            value = "|".join(option.choices) if not command.subcommands else ""
            yield from _item(
                f"{', '.join(option.flags)} {value or option.value}".strip(), option.help
            )


def _item(term: str, meaning: str) -> list[str]:
    return [".TP", f"\\fB{_text(term)}\\fR", _text(meaning) or "\\&"]


def _text(words: str) -> str:
    """Dashes and quotes stay ASCII, so that an example can be pasted."""
    escapes = {"\\": r"\e", "-": r"\-", "'": r"\(aq", "`": r"\(ga"}
    return re.sub(r"(?m)^\.", r"\\&.", words.translate(str.maketrans(escapes)))
