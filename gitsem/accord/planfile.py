"""Reading .agents/plans/NAME.md as people and models really write it."""

import re
from typing import NamedTuple

from gitsem import text
from gitsem.errors import UsageError
from gitsem.symbols import languages

MAX_BYTES = 64 * 1024

_SECTIONS = {
    "goal": "goals?",
    "touches": "touch(es|ed)?( files)?",
    "depends": "depends([ -]on)?|dependencies",
    "tests": "(acceptance )?tests?|acceptance",
    "agreements": "agreements?",
    "overrides": "overrides",
    "next": "next([ -]steps?)?",
}
_PROSE = ("agreements", "overrides", "next")  # where an item may be wrapped
_DASHES = "\N{EM DASH}\N{EN DASH}"
_SEPARATOR = rf"\s*(?::|[{_DASHES}]|--|\s-\s)\s*"
_BULLET = r"(?:[-*+\N{BULLET}]|\d+[.)])\s+(?:\[[ xX]\]\s+)?"
_OVERRIDE = rf"(?i)(?P<label>[*_`]*override\b[*_`]*(?P<separator>{_SEPARATOR}|\s))(?P<rest>.+)"
_NOBODY = r"(?i)none|nobody|no one|n/?a"
_NOTHING = r"(?i)\W*(none|nothing|n/?a|tbd|todo|no\s.*)?( yet| so far)?\W*"


class PlanFile(NamedTuple):
    goal: str
    touches: list[str]
    depends: list[str]
    tests: list[str]
    next: str
    agreements: list[tuple[str, str]]  # agent, text
    overrides: list[tuple[str, str]]


def decode(content: bytes, path: str) -> str:
    if len(content) > MAX_BYTES:
        raise UsageError(f"{text.shown(path)} is larger than the limit of {MAX_BYTES // 1024} KiB")
    try:
        return content.decode("utf-8-sig")
    except UnicodeDecodeError:
        raise UsageError(f"{text.shown(path)} is not UTF-8 text; save it as UTF-8") from None


def parse(written: str) -> PlanFile:
    sections = _sections(text.without_colours(written))
    overrides = [pair for item in sections["overrides"] for pair in _addressed(item)]
    agreements = [pair for item in sections["agreements"] for pair in _addressed(item)]
    return PlanFile(
        goal=text.clean(" ".join(sections["goal"]))[: text.MAX_TEXT],
        touches=_paths(sections["touches"]),
        depends=_paths(sections["depends"]),
        tests=list(dict.fromkeys(x.partition("::")[0] for x in _paths(sections["tests"]))),
        next=text.clean("; ".join(sections["next"]))[: text.MAX_TEXT],
        agreements=agreements,
        overrides=overrides,
    )


def _sections(written: str) -> dict[str, list[str]]:
    """The items under each heading. `Override:` counts wherever it stands."""
    sections: dict[str, list[str]] = {name: [] for name in _SECTIONS}
    items: list[str] = []
    last: list[str] | None = None  # where a wrapped line continues
    depth, fenced = 0, False  # of the section's heading; within a block of code
    uncommented = "".join(part.rpartition("-->")[2] for part in written.split("<!--"))
    for raw in uncommented.splitlines():
        line = " ".join(raw.split())
        fenced ^= line.startswith(("```", "~~~"))
        if not line.strip("=-_*`~ ") or line.startswith(("```", "~~~")):
            continue
        level = len(line) - len(line.lstrip("#"))
        if fenced and not _is_one_of(items, sections, "touches", "depends", "tests"):
            continue  # an example
        bullet = re.match(_BULLET, line)
        body = line[bullet.end() :] if bullet else line
        override = re.match(_OVERRIDE, body)
        # Under another heading, "Override the default: ..." is just a sentence.
        if override and (
            ":" in override["separator"] or _is_one_of(items, sections, "agreements", "overrides")
        ):
            last = sections["overrides"]
            last.append(_after_label(override["label"], override["rest"]))
        elif items is sections["goal"] and not items and not level and not bullet:
            items.append(body)  # however it begins
        elif heading := _heading(body, bulleted=bool(bullet)):
            if not heading[0] and level > depth > 0:
                continue  # a subheading
            items, last, depth = sections.get(heading[0], []), None, level
            items += [heading[1]] if heading[1] else []
        elif last and not bullet and raw[:1].isspace() and _is_one_of(last, sections, *_PROSE):
            last[-1] += f" {body}"
        else:
            items.append(body)
            last = items if bullet else None
    return sections


def _is_one_of(items: list[str], sections: dict[str, list[str]], *names: str) -> bool:
    return any(items is sections[name] for name in names)


def _heading(line: str, *, bulleted: bool) -> tuple[str, str] | None:
    """The section that the line opens, and what follows on the line itself."""
    title, *rest = re.split(_SEPARATOR, line, maxsplit=1)
    name = re.sub(r"^[\d. ]+", "", title.strip("#*_` ").lower())
    for section, spelling in _SECTIONS.items():
        # "- tests: ..." under Agreements may name an agent, and a bare "tests" a folder.
        if re.fullmatch(spelling, name) and not (bulleted and (section == "tests" or not rest)):
            return section, re.sub(r"^(\*\*|__)(\s|$)", "", "".join(rest)).strip()
    return ("", "") if line.startswith("#") else None


def _after_label(label: str, rest: str) -> str:
    """What follows `Override:`. Emphasis that the label leaves open is passed on to it."""
    opening = "".join(re.findall(r"^[*`]*(_*)", label))
    if opening and not label[-1].isspace() and rest.startswith(opening):  # _Override:_ ann
        return rest.removeprefix(opening).lstrip("* ")
    return opening + re.sub(r"^[*_]+\s|^\*+", "", rest).lstrip()


def _addressed(item: str) -> list[tuple[str, str]]:
    """Reads `AGENT: text`, also for several agents."""
    label, *rest = re.split(_SEPARATOR, item, maxsplit=1)
    label = re.sub(r"(?i)^(with|agents?) |\s\(.*\)$", "", label)
    names = [_agent_name(written) for written in re.split(r",? and |, | & ", label)]
    words = text.clean("".join(rest))

    # Emphasis may also open before the first name, and close after the last or in the text.
    opening = "".join(re.findall(r"^_+(?=[^_])", names[0]))
    if opening and not label.startswith("`"):
        if names[-1].endswith(opening):
            names[-1] = names[-1].removesuffix(opening)
            names[0] = _agent_name(names[0].removeprefix(opening))
        elif words.lstrip("*").startswith(f"{opening} ") or words.endswith(opening):
            names[0] = _agent_name(names[0].removeprefix(opening))
    words = re.sub(r"^[*_]+(\s+|$)|^\*+", "", words)
    return [
        (name, words[: text.MAX_TEXT])
        for name in names[:64]
        if name and words and not re.fullmatch(_NOBODY, name)
    ]


def _agent_name(written: str) -> str:
    """A name without its markup. Underscores are emphasis only in pairs, and never in backticks."""
    name = text.clean(written).strip("*@ ")
    while emphasised := re.fullmatch(r"_(.+)_", name):
        name = emphasised[1].strip("*@ ")
    return name.strip("*`@ ").removeprefix("agent/")


def _paths(items: list[str]) -> list[str]:
    found: list[str] = []
    for item in items:
        if re.fullmatch(_NOTHING, item) and "*" not in item:
            continue
        item = re.sub(r"\[([^][]+)\]\([^()]*\)", r"\1", item)  # a link
        head = re.split(rf":(?:\s|$)|\s(?:--?\s|\()|[{_DASHES}]", item, maxsplit=1)[0]
        named = re.findall("`([^`]+)`", head) or re.findall("`([^`]+)`", item)
        for part in named or re.split(r",|;|\sand\s", head):
            words = [part.strip()] if named else part.split()
            pathlike = [word for word in words if re.search(r"[/*]|\.\w", word)]
            found += pathlike if len(words) > 1 else words
    return list(dict.fromkeys(filter(None, map(_path, found))))[:1000]


def _path(word: str) -> str:
    word = re.sub(r"^\*\*([^*/].*[^*])\*\*$", r"\1", text.clean(word)).strip("\"'")
    word, _, symbol = word.partition("::")
    word = word.replace("\\", "/").removeprefix("./").lstrip("/").rstrip(".")
    symbol = symbol.rstrip(".").removesuffix("()").replace("::", ".")
    if re.fullmatch(r"[\w$]+(\.[\w$]+)*[?!]?", symbol) and languages.of(word):
        word += f"::{symbol}"
    return word if len(word) <= 1024 and word.count("*") + word.count("?") <= 32 else ""
