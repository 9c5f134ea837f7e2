"""Following a name to its definition: through scopes, imports, declared types and base classes."""

import os
import re
from collections.abc import Iterator

from gitsem.symbols import modules
from gitsem.symbols.languages import Language
from gitsem.symbols.links import STAR, UNKNOWN, Chain, Definition, Import, Links
from gitsem.symbols.outline import CONTAINERS
from gitsem.symbols.resolution import (
    Extent,
    Foreign,
    Found,
    NameInFile,
    Namespace,
    Resolution,
    Undefined,
    first_defined,
)
from gitsem.symbols.tree import Tree

_MOST_FILES = 300  # to be read for one name
_MOST_STEPS = 2000
_DEEPEST = 25
_SUPERS = ("super", "base")


class Search:
    """Follows one use of a name to its definition.

    `steps` and `modules` keep the way it went, so that a failure can be traced to a change.
    """

    def __init__(self, tree: Tree, language: Language, path: str, *, called: bool = False) -> None:
        self._tree, self.language, self.origin = tree, language, path
        self._open: set[tuple[object, ...]] = set()
        self._methods_only = called and language.fields_apart
        self._left = _MOST_STEPS
        self.steps: list[tuple[NameInFile, int]] = []  # with its line
        self.modules: set[str] = set()

    def follow(self, path: str, within: str, chain: Chain) -> Resolution:
        """What a dotted name means when it is used in the symbol `within` of the file `path`."""
        key = (path, within, chain)
        if not chain or key in self._open or len(self._open) > _DEEPEST:
            return Foreign()
        if chain[0] == UNKNOWN:
            return self._by_name_alone(path, chain[-1]) if len(chain) == 2 else Foreign()
        self._open.add(key)
        try:
            if chain[0] in _SUPERS and chain[1:] and (owner := self._class_around(path, within)):
                return self._walk(self._inherited(owner, chain[1]), chain[2:])
            return self._walk(self._head(path, within, chain[0]), chain[1:])
        finally:
            self._open.discard(key)

    def callees(self, found: Found) -> list[Definition]:
        """What takes the arguments of a call; nothing if that is unknown."""
        if found.is_a(*CONTAINERS):
            name = self.language.constructor or found.name.rpartition(".")[2]
            made = self._member(found, name)
            return [x for _, x in made.hits] if isinstance(made, Found) else []
        return [definition for _, definition in found.hits]

    def _walk(self, answer: Resolution, names: Chain) -> Resolution:
        """Follow each name as a member of what the one before led to."""
        for name in names:
            answer = self._member(answer, name) if isinstance(answer, Found) else answer
        return answer

    def _home(self, path: str, links: Links) -> Namespace:
        """The namespace that the file's top-level definitions are in."""
        scheme = self.language.modules
        if scheme in ("package", "namespace"):
            return Namespace(Extent.PACKAGE, links.package)
        if scheme == "folder":
            return Namespace(Extent.FOLDER, os.path.dirname(path))
        return Namespace(Extent.FILE, path)

    def _around(self, path: str, within: str) -> Iterator[Found]:
        """The classes and modules that a symbol is in, from the inside out."""
        links = self._tree.links(path)
        while within and links:
            known = links.definitions.get(within)
            if not known or known[0].kind in CONTAINERS:
                found = self.follow(path, "", tuple(within.split(".")))
                if isinstance(found, Found) and found.is_a(*CONTAINERS):
                    yield found
            within = within.rpartition(".")[0]

    def _class_around(self, path: str, within: str) -> Found | None:
        return next((x for x in self._around(path, within) if not x.is_a("module")), None)

    def _head(self, path: str, within: str, name: str) -> Resolution:
        """Resolve the first name of a chain, from the innermost scope outwards."""
        language, links = self.language, self._tree.links(path)
        if links is None:
            return Foreign()
        home = self._home(path, links)
        if name in language.selves:
            return next(self._around(path, within), Found(home, ""))
        if name == "super" and (inner := next(self._around(path, within), None)):
            return self._lookup(home, up) if (up := _owner(inner.name)) else Found(home, "")

        def answers() -> Iterator[Resolution]:
            scope = within
            while scope:
                yield self._imported(path, links, f"{scope}.{name}")
                scope = _owner(scope)
            for around in self._around(path, within):
                constructs = not language.constructor and around.name.rpartition(".")[2] == name
                if (language.bare_members and not constructs) or around.is_a("module"):
                    yield self._member(around, name)
            if home.kind is not Extent.FILE:
                yield self._imported(path, links, name)
            yield self._lookup(home, name)
            package = home.key
            while language.modules == "namespace" and package:
                yield self._lookup(Namespace(Extent.PACKAGE, package := _owner(package)), name)
            if home.kind is not Extent.FILE:
                yield self._starred(path, links, name)
            if language.modules == "namespace":
                listed = self._tree.holding("global using", language)
                for other in sorted(listed, key=lambda x: -len(os.path.commonpath([x, path]))):
                    if shared := self._tree.links(other):
                        yield self._starred(other, shared, name)
            if module := modules.implied(language.modules, self._tree, path, name):
                yield Found(Namespace(Extent.FILE, module), "")

        return first_defined(answers())

    def _member(self, owner: Found, name: str) -> Resolution:
        """Resolve a member of a module, of a class, or of a value whose type is known."""
        if not owner.name:
            return self._lookup(owner.home, name)
        if not owner.is_a(*CONTAINERS):
            types = {(path, x.type) for path, x in owner.hits if x.type or x.kind != "binding"}
            if len(types) != 1:
                return Foreign()
            [(path, chain)] = types
            key = (owner.home, owner.name, name)
            return self._once(key, self._of_type(path, owner.name, chain, name))

        def answers() -> Iterator[Resolution]:
            own = self._lookup(owner.home, f"{owner.name}.{name}")
            if isinstance(own, Found) and self.language.overloads and own.is_a("function"):
                more = self._inherited(owner, name)
                own = own._replace(hits=own.hits + (more.hits if isinstance(more, Found) else ()))
            yield own
            if self.language.scattered and not owner.is_a("module"):
                paths = self._tree.holding(name, self.language)
                yield self._among(owner.home, paths, f"{owner.name}.{name}")
            yield self._inherited(owner, name)

        return self._once((owner.home, owner.name, name), answers())

    def _of_type(self, path: str, within: str, chain: Chain, name: str) -> Iterator[Resolution]:
        type_ = self.follow(path, _owner(within), chain)
        yield self._member(type_, name) if isinstance(type_, Found) else Foreign()

    def _once(self, key: tuple[object, ...], answers: Iterator[Resolution]) -> Resolution:
        """The first defined answer. An open question is not asked again, as imports may loop."""
        self._left -= 1
        if self._left < 0 or len(self._open) > _DEEPEST:
            return Foreign()
        if key in self._open:
            return Undefined()
        self._open.add(key)
        try:
            return first_defined(answers)
        finally:
            self._open.discard(key)

    def _inherited(self, owner: Found, name: str) -> Resolution:
        """Resolve a member in the base classes of `owner`."""

        def answers() -> Iterator[Resolution]:
            for path, definition in owner.hits:
                for chain in definition.bases:
                    base = self.follow(path, _owner(owner.name), chain)
                    if isinstance(base, Found) and base.is_a(*CONTAINERS):
                        yield self._member(base, name)
                    else:
                        yield Undefined(((path, owner.name),))

        return first_defined(answers())

    def _lookup(self, home: Namespace, name: str) -> Resolution:
        """Resolve a name that a namespace defines or imports."""
        found = self._among(home, self._files(home, name), name)
        links = self._tree.links(home.key) if home.kind is Extent.FILE else None
        # An `impl` block does not define its type.
        extends = isinstance(found, Found) and not found.is_a("class") and found.is_a("scope")
        if not links or not (isinstance(found, Undefined) or extends):
            return found

        def answers() -> Iterator[Resolution]:
            yield self._imported(home.key, links, name)
            yield self._starred(home.key, links, name)
            if inner := modules.beneath(self.language.modules, self._tree, home.key, name):
                self.steps.append(((inner, ""), 1))
                yield Found(Namespace(Extent.FILE, inner), "")

        return self._once((home, name), answers())

    def _files(self, home: Namespace, name: str) -> list[str]:
        """At least those of `home` that define the name."""
        tree, language = self._tree, self.language
        first, last = name.partition(".")[0], name.rpartition(".")[2]
        if home.kind is Extent.FILE:
            return [home.key]
        if home.kind is Extent.FOLDER:
            return tree.holding(last, language, home.key)
        declaring = tree.declaring(first, language)
        if len(declaring) < 4 or first == last:
            return declaring
        return sorted(set(declaring).intersection(tree.holding(last, language)))

    def _among(self, home: Namespace, paths: list[str], name: str) -> Resolution:
        """Look for definitions of the name in these files."""
        if len(paths) > _MOST_FILES:
            return Foreign()
        hits: list[tuple[str, Definition]] = []
        unsure, last = False, name.rpartition(".")[2]
        catch_all = name.removesuffix(last) + self.language.catch_all
        for path in paths:
            if (links := self._tree.links(path)) is None:
                unsure |= self._tree.mentions(path, last)
            elif home.kind is not Extent.PACKAGE or links.package == home.key:
                hits += [(path, x) for x in links.definitions.get(name, ())]
                unsure |= last in links.unparsed_words
                if catch_all in links.definitions and name not in links.imports:
                    # A module's serves the names that it lists; a class's may serve any.
                    unsure |= "." in name or self._tree.mentions(path, f'"{last}"')
                    unsure |= self._tree.mentions(path, f"'{last}'")
        self.steps += [((path, name), definition.line) for path, definition in hits]
        if hits:
            return Found(home, name, tuple(hits))
        return Foreign() if unsure else Undefined()

    def _imported(self, path: str, links: Links, name: str) -> Resolution:
        """Resolve a name that the file imports by name."""
        answers = []
        for import_ in links.imports.get(name, ()):
            self.steps.append(((path, name), import_.line))
            answers.append(self._import(path, _owner(name), import_))
        # Of several, as under `try`, any one may be the one that works.
        best_first = (Found, Foreign, Undefined)
        return min(answers, key=lambda x: best_first.index(type(x)), default=Undefined())

    def _starred(self, path: str, links: Links, name: str) -> Resolution:
        """Resolve a name that the file may get by importing everything from a module."""
        owner, _, last = name.rpartition(".")
        star = f"{owner}.{STAR}" if owner else STAR

        def answers() -> Iterator[Resolution]:
            for import_ in links.imports.get(star, ()):
                source = self._import(path, owner, import_, star=True)
                known = isinstance(source, Found)
                yield self._walk(source, (last,)) if known else Undefined(((path, star),))

        return self._once((path, star, last), answers())

    def _import(self, path: str, within: str, import_: Import, *, star: bool = False) -> Resolution:
        """Where one import leads."""
        scheme, module, names = self.language.modules, import_.module, import_.names
        if module:
            place = modules.locate(scheme, self._tree, path, module)
            if place is None:
                return Foreign(module)
            self.modules.add(module)
            self.steps.append(((place, ""), 1))
            extent = Extent.FOLDER if scheme == "folder" else Extent.FILE
            return self._walk(Found(Namespace(extent, place), ""), names)
        if not names:  # a namespace that any file may add to
            return Found(Namespace(Extent.FILE, self.origin), "")
        if scheme not in ("package", "namespace"):
            start = self.follow(path, within, names[:1])
            if not isinstance(start, Found):
                return Foreign(names[0])
            self.modules.add(names[0])
            return self._walk(start, names[1:])
        for at in range(len(names) - 1, max(len(names) - 4, -1), -1):
            home = Namespace(Extent.PACKAGE, ".".join(names[:at]))
            if names[at][:1].isupper() and isinstance(x := self._lookup(home, names[at]), Found):
                self.modules.add(".".join(names))
                return self._walk(x, names[at + 1 :])
        if star:
            return Found(Namespace(Extent.PACKAGE, ".".join(names)), "")
        return Foreign(".".join(names))

    def _by_name_alone(self, path: str, name: str) -> Resolution:
        """A method of a value of unknown type: only if its name is compound and unique."""
        if not re.search(r"[a-z0-9](_[a-z]|[A-Z])", name) or name.startswith("__"):
            return Foreign()
        paths = self._tree.holding(name, self.language)
        if len(paths) > _MOST_FILES:
            return Foreign()
        owners: dict[NameInFile, list[Definition]] = {}
        for other in paths:
            links = self._tree.links(other)
            if links is None or name in links.unparsed_words:
                return Foreign()
            for full, definitions in links.definitions.items():
                eligible = not self._methods_only or any(x.signature for x in definitions)
                if eligible and full.rpartition(".")[2] == name:
                    owners[other, full] = definitions
        if len(owners) != 1:
            return Foreign() if owners else Undefined()
        [((other, full), definitions)] = owners.items()
        method = "." in full and any(x.signature and not x.overrides for x in definitions)
        if not method or not self._sees(path, other, _owner(full)):
            return Foreign()
        self.steps.append(((other, full), definitions[0].line))
        return Found(Namespace(Extent.FILE, other), full, tuple((other, x) for x in definitions))

    def _sees(self, path: str, other: str, owner: str) -> bool:
        """Whether the file is the other, shares its namespace, or imports from it."""
        links, theirs = self._tree.links(path), self._tree.links(other)
        if not links or not theirs:
            return False
        if path == other or self._home(path, links) == self._home(other, theirs):
            return True
        probe = Search(self._tree, self.language, path)
        top = owner.partition(".")[0]
        probe.follow(path, "", (top,))
        for local in list(links.imports)[:100]:
            module = probe._imported(path, links, local)
            if isinstance(module, Found) and not module.name:
                probe._member(module, top)
        # Importing from a folder brings in values of any class in it.
        reached = {os.path.dirname(file) for (file, name), _ in probe.steps if not name} - {""}
        is_beneath = any(other.startswith(f"{folder}/") for folder in reached)
        return is_beneath or any(file == other for (file, _), _ in probe.steps)


def _owner(name: str) -> str:
    return name.rpartition(".")[0]
