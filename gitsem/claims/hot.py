"""Hot classes: files that are written only under an exclusive claim on all of them."""

from collections.abc import Iterable

from gitsem.claims.scopes import Scope
from gitsem.config import Config


def classes(config: Config) -> dict[str, list[Scope]]:
    return {name: [Scope.of_pattern(p) for p in patterns] for name, patterns in config.hot}


def touched(config: Config, scopes: Iterable[Scope], ignore_case: bool) -> dict[str, list[Scope]]:
    """The classes that these scopes reach into."""
    scopes = list(scopes)
    return {
        name: members
        for name, members in classes(config).items()
        if any(_reaches(scope, member, ignore_case) for scope in scopes for member in members)
    }


def _reaches(scope: Scope, member: Scope, ignore_case: bool) -> bool:
    # `**/uv.lock` could match in any directory; that must not make every directory hot.
    anywhere = member.is_glob and member.text.startswith("**/")
    if anywhere and not scope.is_file:
        return scope.contains(member, ignore_case) or member.covers(scope.stem + "-", ignore_case)
    return scope.meets(member, ignore_case)
