"""Completions under the names that each shell's own completion of git looks for."""

from gitsem import text
from gitsem.cli.manual.model import Command, Option

_BRANCHES = "git for-each-ref --format='%(refname:short)' refs/heads 2>/dev/null"
_AGENTS = "git for-each-ref --format='%(refname:lstrip=3)' refs/heads/agent 2>/dev/null"
# By the name of a value: the command that lists them.
_LISTED = {"BRANCH": _BRANCHES, "REF": _BRANCHES, "AGENT": _AGENTS, "REMOTE": "git remote"}
_FILES = ("SCOPE", "PATH", "WORKTREE")
# Fish's completion of git does this itself, but in 3.6.0 under the wrong name.
_FISH_BRIDGE = (
    "complete -c git -f -n '__fish_git_using_command {0}' "
    "-a '(__fish_git_complete_custom_command {0})'\n"
)


def script(shell: str, verbs: list[Command]) -> str:
    if shell == "zsh":
        return "".join(f"_git-{verb.name}() {{\n{zsh_body(verb)}}}\n" for verb in verbs)
    if shell == "bash":
        return "".join(map(bash, verbs))
    return "".join(fish(verb) + _FISH_BRIDGE.format(verb.name) for verb in verbs)


def _source(option: Option | None) -> str:
    """A command that prints the candidates, one to a line; nothing for files or free text."""
    if option and option.choices:
        return text.command("printf", "%s\\n", *option.choices)
    return _LISTED.get(option.value, "") if option else ""


def bash(verb: Command) -> str:
    lines = [f"_git_{verb.name}() {{"]
    if verb.subcommands:
        names = " ".join(command.name for command in verb.subcommands)
        lines.append(f'case "$(__git_find_on_cmdline {text.command(names)})" in')
        for command in verb.subcommands:
            lines += [f"{command.name})", *_bash_cases(command), "return ;;"]
        lines.append("esac")
    return "\n".join([*lines, *_bash_cases(verb), "}\n"])


def _bash_cases(command: Command) -> list[str]:
    def offer(option: Option | None) -> str:
        return f'__gitcomp_nl "$({source})"' if (source := _source(option)) else ":"

    valued = (option for option in command.options if option.flags and option.value)
    return [
        'case "$prev:$cur" in',
        *(f"{'|'.join(f'{flag}:*' for flag in o.flags)}) {offer(o)} ;;" for o in valued),
        f"*:-*) __gitcomp {text.command(' '.join(command.flags))} ;;",
        f"*) {offer(command.operand)} ;;",
        "esac",
    ]


def zsh_body(verb: Command) -> str:
    if not verb.subcommands:
        return f"{_zsh_arguments(verb)}\n"
    cases = [
        f"1:{command.name}) shift words; ((CURRENT--)); {_zsh_arguments(command)} ;;"
        for command in verb.subcommands
    ]
    choice = ['case "$((CURRENT > 2)):$words[2]" in', *cases, f"*) {_zsh_arguments(verb)} ;;"]
    return "\n".join([*choice, "esac\n"])


def _zsh_arguments(command: Command) -> str:
    specs = []
    for option in command.options:
        source = _source(option)
        if option.choices:
            action = f"({' '.join(option.choices)})"
        elif source:
            action = f"{{compadd -- $({source})}}"
        else:
            action = "_files" if option.value in _FILES else " "
        value = f":{option.value}:{action}" if option.value else ""
        words = option.help.translate(str.maketrans("[]:", "(),"))
        specs += [f"*{flag}[{words}]{value}" for flag in option.flags] or [f"*{value}"]
    return text.command("_arguments", *specs)


def fish(verb: Command) -> str:
    names = " ".join(command.name for command in verb.subcommands)
    lines = [f"complete -c git-{verb.name} -f"]
    for command in (verb, *verb.subcommands):
        seen = "__fish_seen_subcommand_from"
        when = f"not {seen} {names}" if command is verb else f"{seen} {command.name}"
        for option in command.options:
            words = ["complete", "-c", f"git-{verb.name}", *(["-n", when] if names else [])]
            for flag in option.flags:
                words += ["-l" if flag.startswith("--") else "-s", flag.lstrip("-")]
            if option.flags and option.value:
                words.append("-r")
            if option.flags:
                words += ["-d", option.help]
            if source := _source(option):
                words += ["-a", f"({source})"]
            lines.append(text.command(*words, "-F" if option.value in _FILES else "-f"))
    return "".join(f"{line}\n" for line in lines)
