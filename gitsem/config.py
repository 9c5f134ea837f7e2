"""The meaning of .gitsem.toml: its keys, their defaults and what each accepts."""

import re
from collections.abc import Callable, Iterable
from typing import Any, NamedTuple

from gitsem import text
from gitsem.errors import ConfigError, Hint, UsageError

FILE = ".gitsem.toml"
MAX_BYTES = 256 * 1024
MODES = ("exclusive", "shared", "intent")


class Config(NamedTuple):
    """Field `a_b` is key `b` of table `[a]`. Durations are in seconds."""

    gate_run: str = ""
    gate_test: str = ""
    gate_setup: str = ""
    gate_timeout: float = 20 * 60
    gate_copy: tuple[str, ...] = ()
    gate_keep: tuple[str, ...] | None = None  # None: see gate/kept.py
    gate_clean: bool = False
    gate_retries: int = 0
    claims_ttl: float = 30 * 60
    claims_enforce: str = "warn"
    claims_auto: str = "intent"
    hot: tuple[tuple[str, tuple[str, ...]], ...] = ()
    land_strategy: str = "rebase"
    land_via: str = "ref"
    land_propose: str = ""
    land_revise: str = ""
    land_approve: bool = False
    land_batch: int = 64
    land_notify: str = ""
    land_jobs: int = 1
    land_settle: bool = False
    land_format: str = ""
    land_resolve: str = ""
    regenerate: tuple[tuple[str, str], ...] = ()
    worktree_dir: str = "../{repo}.worktrees"
    worktree_branch: str = "work/{name}"
    worktree_teardown: str = ""
    worktree_setup: str | None = None  # None: gate.setup
    worktree_copy: tuple[str, ...] | None = None  # None: gate.copy
    accord_branches: tuple[str, ...] = ("agent/*",)
    accord_require: tuple[str, ...] = ("plan", "why", "test", "agreement")
    accord_protect: float = 7 * 86400
    accord_overrides: str = "flag"
    accord_signed: bool = False
    accord_tests: tuple[str, ...] = ()  # none: go by the usual names
    accord_generated: tuple[str, ...] = (
        *("**/*.lock", "**/*.lockb", "**/*-lock.json", "**/*-lock.yaml", "**/go.sum"),
        *("**/*.min.js", "**/*.min.css", "**/*.generated.*", "**/*_pb2.py", "**/*.pb.go"),
    )

    @property
    def settles_conflicts(self) -> bool:
        """Whether any of the keys for settling is in use. Without them, conflicts go as ever."""
        return self.land_settle or bool(self.land_format or self.land_resolve)

    def regenerators(self, paths: Iterable[str]) -> dict[str, str]:
        """The command for each of these paths that one makes."""
        from fnmatch import fnmatchcase

        rules = self.regenerate[::-1]
        return {p: run for p in paths for name, run in rules if p == name or fnmatchcase(p, name)}


def require_gate(settings: Config) -> None:
    """Pull requests need none: the host's CI has one."""
    if not settings.gate_run and settings.land_via != "pr":
        raise ConfigError(
            "no gate is configured, and nothing lands untested: name the project's tests with "
            f"`git sem init --gate CMD`, or as `run` under [gate] in {FILE}",
            [Hint("or have a gate proposed from the project's files:", "git sem init")],
        )


def _string(value: object) -> str:
    if not isinstance(value, str) or "\0" in value:
        raise UsageError("must be a string in quotes")
    return value.strip()


def _boolean(value: object) -> bool:
    if not isinstance(value, bool):
        raise UsageError("must be true or false, without quotes")
    return value


def _number(least: int, most: int) -> Callable[[object], int]:
    def read(value: object) -> int:
        if type(value) is not int or not least <= value <= most:
            raise UsageError(f"must be a whole number from {least} to {most}")
        return value

    return read


def _duration(value: object) -> float:
    return text.parse_duration(str(value))


def _one_of(*choices: str) -> Callable[[object], str]:
    def read(value: object) -> str:
        if (word := _string(value).lower()) not in choices:
            raise UsageError(f"must be one of {', '.join(choices)}, not {text.quoted(word)}")
        return word

    return read


def _list_of(read_item: Callable[[object], str]) -> Callable[[object], tuple[str, ...]]:
    return lambda value: tuple(map(read_item, value if isinstance(value, list) else [value]))


def _path(value: object) -> str:
    path = _string(value)
    if not path or path.startswith("/") or {"..", ".git"} & set(path.split("/")):
        raise UsageError(f"{text.quoted(path)} is not a path inside the repository")
    return path.removeprefix("./") or path


def _ignore_pattern(value: object) -> str:
    """As in .gitignore, where a leading slash stands for the root."""
    pattern = _string(value)
    if pattern.startswith(("/", "./")):
        return "/" + _path(pattern.removeprefix("/"))
    return _path(pattern)


def _folder(value: object) -> str:
    if not (folder := _string(value)):
        raise UsageError('must name a folder, such as "../{repo}.worktrees"')
    return folder


def _branch_pattern(value: object) -> str:
    pattern = _string(value)
    parts = pattern.replace("{name}", "x").split("/")
    is_plain = all(re.fullmatch(r"\w[\w+-]*(\.(?!lock$)[\w+-]+)*", part) for part in parts)
    if pattern.count("{name}") != 1 or not is_plain:
        raise UsageError('must be the name of a branch, with {name} in it once: "work/{name}"')
    return pattern


_KEYS: dict[str, dict[str, Callable[[object], object]]] = {
    "gate": {
        "run": _string,
        "test": _string,
        "setup": _string,
        "timeout": _duration,
        "copy": _list_of(_path),
        "keep": _list_of(_ignore_pattern),
        "clean": _boolean,
        "retries": _number(0, 5),
    },
    "claims": {"ttl": _duration, "enforce": _one_of("warn", "strict"), "auto": _one_of(*MODES)},
    "land": {
        "strategy": _one_of("rebase", "merge", "squash"),
        "via": _one_of("ref", "pr"),
        "propose": _string,
        "revise": _string,
        "approve": _boolean,
        "batch": _number(1, 1000),
        "jobs": _number(1, 64),
        "notify": _string,
        "settle": _boolean,
        "format": _string,
        "resolve": _string,
    },
    "worktree": {
        "dir": _folder,
        "branch": _branch_pattern,
        "setup": _string,
        "teardown": _string,
        "copy": _list_of(_path),
    },
    "accord": {
        "branches": _list_of(_string),
        "require": _list_of(_one_of("plan", "why", "test", "agreement")),
        "protect": _duration,
        "overrides": _one_of("flag", "hold"),
        "signed": _boolean,
        "tests": _list_of(_path),
        "generated": _list_of(_path),
    },
}
# Tables whose keys are the user's own.
_OPEN_TABLES: dict[str, Callable[[object], object]] = {
    "hot": _list_of(_path),
    "regenerate": _string,
}


def decode(content: bytes, source: str) -> str:
    if len(content) > MAX_BYTES:
        raise ConfigError(f"{source} is larger than the limit of {MAX_BYTES // 1024} KiB")
    try:
        return content.decode("utf-8-sig")
    except UnicodeDecodeError:
        raise ConfigError(f"{source} is not UTF-8 text; save it as UTF-8") from None


def parse(content: bytes, source: str) -> dict[str, Any]:
    """The tables of a TOML file. `source` names the file in errors."""
    import tomllib  # as slow to import as the rest of a claim is to run

    try:
        return tomllib.loads(decode(content, source))
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        raise ConfigError(f"{source} is not valid TOML: {error}") from None


def load(content: bytes, source: str) -> Config:
    return from_tables(parse(content, source), source)


def from_tables(tables: dict[str, Any], source: str) -> Config:
    """Check every key, and report all that is wrong at once."""
    fields: dict[str, Any] = {}
    faults: list[str] = []
    for name, table in tables.items():
        if name not in _KEYS and name not in _OPEN_TABLES:
            faults.append(_unknown(name, [*_KEYS, *_OPEN_TABLES]))
            continue
        if not isinstance(table, dict):
            faults.append(f"{name} must be a table, written [{name}]")
            continue
        for key, value in table.items():
            try:
                if name in _OPEN_TABLES:
                    fields[name] = (*fields.get(name, ()), (key, _OPEN_TABLES[name](value)))
                elif key in _KEYS[name]:
                    fields[f"{name}_{key}"] = _KEYS[name][key](value)
                else:
                    faults.append(_unknown(f"{name}.{key}", []))
            except UsageError as error:
                faults.append(f"{name}.{text.shown(key)}: {error.message}")
    if faults:
        raise ConfigError(f"{source}: " + "\n  ".join(faults[:20]))
    return Config(**fields)


def _unknown(key: str, tables: Iterable[str]) -> str:
    import difflib

    dotted = [f"{table}.{name}" for table, names in _KEYS.items() for name in names]
    misplaced = [known for known in dotted if known.split(".")[1] == key.split(".")[-1].lower()]
    nearest = misplaced or difflib.get_close_matches(key.lower()[:80], [*tables, *dotted], 1, 0)
    return f"unknown key {text.quoted(key)}; did you mean {nearest[0]}?"
