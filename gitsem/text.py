"""Users' words, paths and durations, on their way in and on their way to a reader."""

import re
from collections.abc import Collection, Sequence

from gitsem.errors import UsageError

_MOST_ARGUMENT_BYTES = 60_000  # a tool such as npm passes them all on to `sh -c` as one
MAX_TEXT = 4000
MAX_DURATION = 365 * 86400

_UNITS = {"d": 86400, "h": 3600, "m": 60, "s": 1, "ms": 0.001}
_AMOUNT = r"(\d+(?:\.\d+)?) *(ms|[dhms]) *"
# Control characters, bidirectional overrides, invisible tag characters and undecodable bytes.
_UNSAFE = "[\0-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff\U000e0000-\U000e007f]"
_ESCAPE_SEQUENCE = r"\x1b\[[0-?]*[ -/]*[@-~]|\x1b\(B"  # the second is in `tput sgr0`
# What Markdown, with GitHub's and GitLab's additions, would act on in a line.
_MARKUP = (
    r"[\\`*\[\]<>@~$|]"
    r"|(?<![^\W_])_|_(?![^\W_])"  # within a word it is plain
    r"|&(?=#?\w+;)"  # an entity
    r"|:(?=//)|(?<=www)\."  # a bare link
    r"|^[-+=]|(?<!\S)#(?=#*(?:\s|$))"  # a list, a rule, and either end of a heading
)


def clean(words: str) -> str:
    """One line, with nothing in it that a terminal would act on."""
    if words.isprintable():
        return " ".join(words.split())
    spaced = " ".join(without_colours(words).split())
    return " ".join(re.sub(_UNSAFE, "", spaced).split())


def accept(words: str, what: str) -> str:
    """Text that a user typed, cleaned, or a refusal that names `what` it was meant to be."""
    if len(words) > MAX_TEXT:
        raise UsageError(f"the {what} has {len(words)} characters; the limit is {MAX_TEXT}")
    if not (cleaned := clean(words)):
        raise UsageError(f"the {what} is empty")
    return cleaned


def accept_lines(words: str, what: str) -> str:
    """As `accept`, for text that keeps its lines."""
    accept(words, what)
    return clean_lines(words)


def clean_lines(words: str) -> str:
    """With its lines and their indentation, and nothing that a terminal would act on."""
    lines = without_colours(words).splitlines()
    kept = [re.sub(f"(?!\t){_UNSAFE}", "", line).rstrip() for line in lines]
    return without_blank_ends("\n".join(kept)) if len(kept) > 1 else clean(words)


def without_blank_ends(words: str) -> str:
    """Without the blank lines before the first line and after the last."""
    first = words.rfind("\n", 0, len(words) - len(words.lstrip())) + 1
    return words[first:].rstrip()


def quoted(words: str, limit: int = 200) -> str:
    """Somebody's words as a bounded quotation, which they cannot close or continue."""
    words = clean(words)
    if len(words) > limit:
        words = words[: limit - 3] + "..."
    return '"' + words.replace("\\", "\\\\").replace('"', '\\"') + '"'


def shown(line: str) -> str:
    """A path, or a line of a file or a log, with its control characters spelled out."""
    if line.isprintable():
        return line
    return re.sub(_UNSAFE, lambda m: m[0] if m[0] == "\t" else ascii(m[0])[1:-1], line)


def markdown(line: str) -> str:
    """A line that Markdown renders as it stands, also at the start of an item or a heading."""
    escaped = re.sub(_MARKUP, r"\\\g<0>", line)
    return re.sub(r"^(\d+)([.)](?:\s|$))", r"\1\\\2", escaped)


def markdown_code(line: str) -> str:
    """A command that can be pasted from the Markdown's source, and from the rendered page."""
    if "`" not in line:
        return f"`{line}`"
    fence = "`" * (max(map(len, re.findall("`+", line))) + 1)
    return f"{fence} {line} {fence}"


def without_colours(words: str) -> str:
    return re.sub(_ESCAPE_SEQUENCE, "", words)


def output_line(line: str) -> str:
    """A line that a program printed, without its colours."""
    return shown(without_colours(line).rstrip())


def listed(items: Collection[str], most: int = 5) -> str:
    """The first few items, and how many more there are."""
    first = ", ".join(shown(item) for item in list(items)[:most])
    return first if len(items) <= most else f"{first} and {len(items) - most} more"


def first_lines(lines: Sequence[str], most: int, indent: str = "  ") -> list[str]:
    """The first few lines, and one that says how many more there are."""
    more = [f"and {len(lines) - most} more"] if len(lines) > most else []
    return [indent + line for line in (*lines[:most], *more)]


def counted(number: int, noun: str) -> str:
    return f"{number} {noun}{'' if number == 1 else 's'}"


def command(*words: str) -> str:
    """A shell command in which every word stays one word."""
    import shlex

    return shlex.join(words)


def one_line_command(*words: str) -> str:
    """As `command`, for words that may have several lines."""

    def spelled(word: str) -> str:
        escaped = word.replace("\\", "\\\\").replace("\n", "\\n")
        return f'"$({command("printf", "%b", escaped)})"' if "\n" in word else command(word)

    return " ".join(map(spelled, words))


def script_command(script: str) -> str:
    """A command of one line that runs a shell script of any number of lines."""
    return one_line_command("sh", "-c", script)


def path_arguments(paths: Collection[str]) -> str:
    """Paths for a shell command, none of which can be taken for an option."""
    return command(*(f"./{path}" if path.startswith("-") else path for path in paths))


def for_paths(template: str, paths: Sequence[str], *, each_alone: bool = False) -> str:
    """A script that runs the command on these paths, in as many calls as their length needs."""
    batches: list[list[str]] = [[]]
    size = 0
    for path in paths:
        if batches[-1] and (each_alone or size > _MOST_ARGUMENT_BYTES):
            batches.append([])
            size = 0
        batches[-1].append(path)
        size += len(path.encode(errors="replace")) + 3
    calls = [template.replace("{paths}", path_arguments(batch)) for batch in batches]
    return calls[0] if len(calls) == 1 else " &&\n".join(f"({call}\n)" for call in calls)


def parse_duration(spelled: str) -> float:
    """Seconds in "90s", "30m", "1h30m" or "7d". A bare number is seconds."""
    lowered = spelled.strip().lower()
    if lowered[-1:].isdigit() and lowered.replace(".", "", 1).isdigit():
        lowered += "s"
    if len(lowered) > 40 or not re.fullmatch(f"(?:{_AMOUNT})+", lowered):
        raise UsageError(f"{quoted(spelled, 40)} is not a duration such as 90s, 30m, 1h30m or 7d")
    seconds = sum(float(n) * _UNITS[unit] for n, unit in re.findall(_AMOUNT, lowered))
    if not 0 < seconds <= MAX_DURATION:
        raise UsageError(f"the duration {quoted(spelled)} must be above zero and at most 365d")
    return float(seconds)


def duration(seconds: float) -> str:
    """A length of time, rounded for reading."""
    for unit, least in (("d", 2 * 86400), ("h", 2 * 3600), ("m", 100)):
        if seconds >= least:
            return f"{round(seconds / _UNITS[unit])}{unit}"
    return f"{max(round(seconds), 0)}s"
