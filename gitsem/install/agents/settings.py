"""Merging gitsem into an agent program's settings, and taking it out again."""

import os
import re
from collections.abc import Callable
from typing import Any

from gitsem import text
from gitsem.errors import UsageError
from gitsem.install import file_changes
from gitsem.install.agents import instructions, model, toml_file
from gitsem.install.agents.json_file import JsonFile
from gitsem.install.agents.model import Options, Program, Settings

_OUR_FLAT_COMMAND = re.compile(rf"(sh -c ')?{model.HOOK} \w+ \w+ 2>/dev/null \|\| ")


def install(root: str, program: Program, options: Options) -> list[str]:
    """Add gitsem to the program's settings. Returns the files that changed."""
    return _apply(root, _edited(root, program, options))


def uninstall(root: str, program: Program) -> list[str]:
    return _apply(root, _edited(root, program, None))


def require_removable(root: str, program: Program) -> None:
    """Refuse as `uninstall` would, and change nothing."""
    _edited(root, program, None)


def show_protocol(root: str, program: Program) -> list[str]:
    """For a protocol that was written after the installation. Returns the files that changed."""
    if not is_installed(root, program):
        return []
    return _apply(root, instructions.with_import(root, program.instruction_files(root)))


def is_installed(root: str, program: Program) -> bool:
    hooks = next(iter(program.files(Options())))
    return model.HOOK.encode() in file_changes.read(os.path.join(root, hooks))


def is_current(root: str, program: Program) -> bool:
    """Whether installing again, with the flags that were used, would change nothing."""
    flags = (False, True)
    every = (Options(allow_land=land, mcp_guard=guard) for land in flags for guard in flags)
    return any(not _edited(root, program, options) for options in every)


def hears_every_event(root: str, program: Program) -> bool:
    """Whether its hooks call gitsem at each moment of a session, however they are spelled."""
    name, ours = next(iter(program.files(Options()).items()))
    if not isinstance(ours, Settings):
        return _content(root, name).replace("\r\n", "\n") == ours
    file = JsonFile(_content(root, name), comments=program.has_json_comments)
    return all(any(map(_is_our_group, file.items(("hooks", event)))) for event in ours.hooks)


def _edited(root: str, program: Program, options: Options | None) -> dict[str, str]:
    """The new content of each file that must change; empty if it goes. No options: uninstall."""
    edited = {}
    for name, ours in program.files(options or Options(allow_land=True)).items():
        try:
            before = _content(root, name)
            if isinstance(ours, Settings):
                file = JsonFile(before, comments=program.has_json_comments)
                after = _merged(file, ours, before, keep=options is not None)
            elif name.endswith(".toml"):
                after = toml_file.with_table(before, ours if options else "")
            else:
                after = _whole_file(before, ours, keep=options is not None)
        except (ValueError, RecursionError) as error:
            cause = "it is not UTF-8 text" if isinstance(error, UnicodeError) else str(error)
            message = f"cannot edit {name}: {text.clean(cause)}. Nothing was changed"
            raise UsageError(message) from None
        if after != before:
            edited[name] = after
    edit = instructions.with_import if options else instructions.without_import
    return edited | edit(root, program.instruction_files(root))


def _whole_file(before: str, ours: str, *, keep: bool) -> str:
    """The new content of a file that is wholly gitsem's, unless the user has one of that name."""
    is_the_users = before and model.SIGNATURE not in before.partition("\n")[0]
    if is_the_users and keep:
        raise ValueError("gitsem did not write it, and needs that name; rename it")
    if is_the_users:
        return before
    if not keep:
        return ""
    return before if before.replace("\r\n", "\n") == ours else ours


def _content(root: str, name: str) -> str:
    parts = name.split("/")
    for depth in range(1, len(parts) + 1):
        path, is_last = os.path.join(root, *parts[:depth]), depth == len(parts)
        if os.path.lexists(path) and not (os.path.isfile if is_last else os.path.isdir)(path):
            kind = "file" if is_last else "folder"
            raise ValueError(f"{'/'.join(parts[:depth])} is not a {kind}; move it aside")
    return file_changes.read(os.path.join(root, name)).decode()


def _merged(file: JsonFile, ours: Settings, before: str, *, keep: bool) -> str:
    if ours.is_guest and (not before or _has_hosts_server(file)):
        return before
    start = file.source
    if keep and ours.version and file.get(("version",)) is None:
        file.put(("version",), ours.version)
    for event, groups in ours.hooks.items():
        _set_items(file, ("hooks", event), list(groups) if keep else [], _is_our_group)
    present = [group for event in ours.sole_hooks for group in file.items(("hooks", event))]
    is_ours_alone = keep and all(map(_is_our_group, present))
    for event, groups in ours.sole_hooks.items():
        _set_items(file, ("hooks", event), list(groups) if is_ours_alone else [], _is_our_group)
    if ours.allow_list:
        # What the user allowed earlier stays through a plain reinstall.
        wanted = list(ours.allowed) if keep else []
        # We add these two together, so one alone is the user's.
        paired = all(rule in file.items(ours.allow_list) for rule in model.LAND_RULES)
        added = [rule for rule in ours.allowed if paired or rule not in model.LAND_RULES]
        _set_items(file, ours.allow_list, wanted, lambda rule: rule in added)
    if ours.server:
        command = file.get(("mcpServers", "gitsem", "command"))
        if keep and file.get(("mcpServers", "gitsem")) and command != ours.server["command"]:
            raise ValueError("take your own mcpServers.gitsem out of it first")
        if keep:
            for key, value in ours.server.items():
                if file.get(("mcpServers", "gitsem", key)) != value:
                    file.put(("mcpServers", "gitsem", key), value)
        elif command == ours.server["command"]:
            file.remove(("mcpServers",), "gitsem")
    if file.source == start:
        return before
    is_only_version = ours.version and file.get(()) == {"version": ours.version}
    return "" if is_only_version or file.source.strip() == "{}" else file.source


def _has_hosts_server(file: JsonFile) -> bool:
    """Whether it has a gitsem server that the installation for another program has added to."""
    server = file.get(("mcpServers", "gitsem"))
    return isinstance(server, dict) and server.get("command") == "git" and server != model.SERVER


def _set_items(
    file: JsonFile, path: tuple[str, ...], wanted: list[Any], is_ours: Callable[[Any], bool]
) -> None:
    """Make our items in a list the wanted ones.

    What is already right keeps its position, by which Codex remembers its trust.
    """
    for index, item in reversed(list(enumerate(file.items(path)))):
        if is_ours(item) and item not in wanted:
            file.remove(path, index)
    for item in wanted:
        if item not in file.items(path):
            file.append(path, item)


def _is_our_group(group: object) -> bool:
    """Whether gitsem wrote it. A group to which the user has added a hook is theirs."""
    if not isinstance(group, dict):
        return False
    if command := group.get("command") or group.get("bash"):  # Cursor and Copilot have no groups
        return bool(_OUR_FLAT_COMMAND.match(str(command)))
    hooks = group.get("hooks")
    if not isinstance(hooks, list) or len(hooks) != 1 or not isinstance(hooks[0], dict):
        return False
    ours = f"exec {model.HOOK} " in str(hooks[0].get("command"))
    return ours or model.MCP_GUARD.items() <= hooks[0].items()


def _apply(root: str, edited: dict[str, str]) -> list[str]:
    with file_changes.all_or_nothing(root) as made:
        for name, content in edited.items():
            parts = name.split("/")
            folders = [os.path.join(root, *parts[:depth]) for depth in range(1, len(parts))]
            path = os.path.join(root, name)
            if content or os.path.islink(path):  # a linked file is edited where it lies
                for folder in folders:
                    made.make_folder(folder)
                mode = file_changes.mode_of(path) if os.path.exists(path) else 0o644
                empty = "{}\n" if name.endswith(".json") else ""
                written = (content or empty).encode(errors="surrogateescape")
                made.write(os.path.realpath(path), written, mode)
                continue
            made.remove(path)
            for folder in reversed(folders):
                if not os.listdir(folder) and not os.path.islink(folder):
                    made.remove(folder)
    return list(edited)
