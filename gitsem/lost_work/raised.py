"""Version numbers that a landing raised, and that the candidate raises further."""

import re
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

from gitsem.history import file_kinds
from gitsem.lost_work.dropped import AddedLine
from gitsem.lost_work.reading import Text
from gitsem.lost_work.versions import Versions
from gitsem.lost_work.words import bag, plain, tokens

_LONGEST_LINE = 400  # beyond it, a line is data
_STAGES = {"dev": 0, "snapshot": 0, "a": 1, "alpha": 1, "b": 2, "beta": 2}
_STAGES |= {"pre": 3, "preview": 3, "rc": 3, "": 4, "post": 5}
_NUMBER = re.compile(
    r"(?i)(?<![\w.])(?P<v>v?)(?P<release>\d+(?:\.\d+)*)"
    rf"(?:[-.]?(?P<stage>{'|'.join(filter(None, _STAGES))})[-.]?(?P<serial>\d*))?(?!\w|\.\d)"
)
# What a tool writes beside a version, and changes along with it.
_DIGEST = re.compile(r"(?<=[@:])[0-9a-f]{40,64}\b|(?<=-)\d{14}-[0-9a-f]{12}\b")
_NAMED_A_VERSION = re.compile(r"(?i)(version(_info)?|\brev|\brelease)_*[\s\"':=>(]+$")
_CONSTRAINT = re.compile(r"(==|[<>~]=?|\^|[\"'@]|\w:|^\s*go )\s*$")
_MAJOR_CONSTRAINT = re.compile(r"""(==|[<>~]=|[<~^]|["'][<>~=]+ |": ")$""")
_LIMIT = re.compile(r"(<=?|!=)\s*$")
_MANIFEST = re.compile(
    r"(?i)(^|/)((requirements|constraints)[^/]*(/[^/]*)?\.(txt|in)|[^/]*-requirements\.txt"
    r"|(package|composer)\.json|(pyproject|cargo)\.toml|setup\.(py|cfg)|tox\.ini|go\.mod|pom\.xml"
    r"|pipfile|gemfile|[^/]*\.(gemspec|csproj|gradle(\.kts)?)|dockerfile)$"
)
_VERSION_FILE = re.compile(r"(?i)(^|/)(version(\.txt)?|\.\w+-version|\.nvmrc)$")
_TUPLE = re.compile(r"(?i)(version(?:_info)?_*\s*=\s*)[(\[](\d+(?:, *\d+)+)")
_ANNOUNCES_AN_UPDATE = re.compile(r"(?i)\s*[-*+] +(updat|upgrad|bump|dep(s|endenc))")
_RUNTIME = re.compile(r"(?i)\b(python|node|ruby|go|rust|java|php)(: *[\"']?|[ :])$")


class Version(NamedTuple):
    order: tuple[tuple[int, ...], int, int]
    is_limit: bool  # an upper bound, or a release that is ruled out


class Line(NamedTuple):
    """A line as its versions, and the text around them."""

    lead: tuple[tuple[str, ...], ...]  # the tokens before each version
    versions: list[Version]
    tail: str


def raised_further(file: Versions, gone: Sequence[AddedLine]) -> set[int]:
    """The places of those lines whose only loss is a version that the candidate raises."""
    path = file.shared.path
    theirs = [(x, line) for x in gone if (line := _parse(file.now.lines[x.at], path)).versions]
    if not theirs:
        return set()
    texts = (file.before, file.after, file.now, file.result)
    before, after, now, result = (_Index(text, path) for text in texts)
    found = set()
    for addition, line in theirs:
        edit = file.mine.removing[addition.at]
        heir = result.counterpart(now, addition.at, edit.old, edit.new)
        if heir is None or not _is_raised(line, heir) or bag([line.tail]) - bag([heir.tail]):
            continue
        at = addition.landed_at
        if source := before.counterpart(after, at, addition.edit.new, addition.edit.old):
            was_raised = _is_raised(source, after.lines[at])
        else:
            was_raised = _is_new_dependency(file, addition, line, now)
        if was_raised:
            found.add(addition.at)
    return found


def _is_raised(old: Line, new: Line) -> bool:
    pairs = [(a.order, b.order) for a, b in zip(old.versions, new.versions, strict=True)]
    return all(a <= b for a, b in pairs) and any(a < b for a, b in pairs)


def _is_new_dependency(file: Versions, addition: AddedLine, line: Line, now: "_Index") -> bool:
    """Whether they gave a first version: no limit, no pin of what was free, no row of a matrix."""
    text = plain(file.now.lines[addition.at])
    if _DIGEST.search(text) or re.search(r"\w@v\d", text):
        return True
    if file_kinds.is_changelog(file.shared.path):
        return bool(_ANNOUNCES_AN_UPDATE.match(text))
    if not _MANIFEST.search(file.shared.path) or any(v.is_limit for v in line.versions):
        return False
    name = {token for token in line.lead[0] if token[0].isalpha()}
    was_there = name <= set(map(plain, addition.edit.removed.all))
    return not was_there and len(now.places[line.lead]) == 1


class _Index:
    """The lines of a text that have versions, by what stands before those."""

    def __init__(self, text: Text, path: str) -> None:
        self.lines = [_parse(line, path) for line in text.lines]
        self.places: dict[tuple[tuple[str, ...], ...], list[int]] = defaultdict(list)
        for at, line in enumerate(self.lines):
            if line.versions:
                self.places[line.lead].append(at)

    def counterpart(self, other: "_Index", at: int, there: range, here: range) -> Line | None:
        """The line that stands for `other`'s: the only such one, or the nth in the same edit."""
        if not other.lines[at].versions:
            return None
        lead = other.lines[at].lead
        theirs, own = other.places[lead], self.places[lead]
        if len(theirs) == len(own) == 1:
            return self.lines[own[0]]
        their_run, own_run = _within(theirs, there), _within(own, here)
        if len(their_run) != len(own_run):
            return None
        return self.lines[own[own_run[bisect_left(theirs, at) - their_run.start]]]


def _within(places: Sequence[int], run: range) -> range:
    """Which of these rising places lie in the run."""
    return range(bisect_left(places, run.start), bisect_left(places, run.stop))


def _parse(text: str, path: str) -> Line:
    if len(text) > _LONGEST_LINE:
        return Line((), [], text)
    text = _DIGEST.sub("", plain(text))
    text = _TUPLE.sub(lambda found: found[1] + re.sub(", *", ".", found[2]), text)
    lead, versions, end = [], [], 0
    for number in _NUMBER.finditer(text):
        before = text[: number.start()]
        if _is_a_version(number, before, path):
            lead.append(tokens(text[end : number.start()]))
            versions.append(Version(_order(number), is_limit=bool(_LIMIT.search(before))))
            end = number.end()
    return Line(tuple(lead), versions, text[end:])


def _is_a_version(number: re.Match[str], before: str, path: str) -> bool:
    """As against a value that looks like one: `1.5`, `10.0.0.1`, `/api/v2`."""
    parts = number["release"].count(".") + 1
    if _NAMED_A_VERSION.search(before) or (number["v"] and before.endswith("@")):
        return True
    if not before and _VERSION_FILE.search(path):
        return True
    if parts == 3 or (parts > 1 and (number["v"] or number["stage"])):
        return True
    if parts == 2 and _RUNTIME.search(before):
        return True
    if not _MANIFEST.search(path):
        return False
    if parts == 1:
        return bool(_MAJOR_CONSTRAINT.search(before))
    return bool(_CONSTRAINT.search(before))


def _order(number: re.Match[str]) -> tuple[tuple[int, ...], int, int]:
    release = [int(part) for part in number["release"].split(".")]
    while release and not release[-1]:
        release.pop()
    return tuple(release), _STAGES[(number["stage"] or "").lower()], int(number["serial"] or 0)
