"""The sentences of a file: its comments and docstrings, or all but the code of a document."""

import re
from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache
from typing import NamedTuple

from gitsem.history import file_kinds
from gitsem.lost_work.align import Text
from gitsem.lost_work.words import says_something

_LINE_COMMENTS = {
    "#+": r"\.(py[ix]?|rb|rake|gemspec|sh|bash|zsh|pl|r|exs?|ya?ml|toml|cfg|ini|conf|tf|nix|mk"
    r"|cmake|ps1)$|(^|/)(makefile|dockerfile|gemfile|rakefile|\.gitignore|requirements[^/]*)$",
    "//[/!]?": r"\.([cm]?[jt]sx?|go|rs|java|kts?|scala|cs|[ch](pp|xx)?|cc|swift|php|dart|zig"
    r"|proto|gradle|groovy|s?css|less|vue|svelte)$",
    "--+": r"\.(sql|lua|hs|elm)$",
}
_MARKUP_FILE = re.compile(r"(?i)\.(html?|xml|svg)$")
_TEXT_DOCUMENT = re.compile(r"(?i)\.mdx$|(^|/)(docs?/.*|notes)\.txt$")
_DIRECTIVE = re.compile(
    r"(?i)\s*(noqa|nosec|nolint|pragma|eslint|prettier-|istanbul|shellcheck|@ts-|\+build|-\*-"
    r"|(go|type|pylint|mypy|pyright|ruff|fmt|isort|rubocop|frozen_string_literal|coding):)"
)
_COMMENTED_OUT = re.compile(r"\s*(\w+ )?[\w.\[\]]+( [-+]?= |\(.*\)\s*[;:{]?\s*$)")
_DOCSTRING = re.compile(r"""\s*[rRuU]?(\"\"\"|''')""")
_TRIPLE_QUOTE = re.compile(r"\"\"\"|'''")
_FENCE = re.compile(r"\s*(```|~~~)[^`~]*$")
_LEADS_TO_CODE = re.compile(r"\s*(\.\. (code|code-block|sourcecode|doctest)::.*|(?!\.\. ).*::\s*)$")
_BULLET = re.compile(r"\s*([-*+]|\d+[.)])\s+")
_STANDS_ALONE = re.compile(r"\s*(#+ |=+ |\||\.\. |\[.*\]: )")
_FIELD = re.compile(r"\s*(@\w+|:\w[\w ]*:\s|\w+( \(.*\))?: )")
_ROLE = re.compile(r"(:[\w:]+:|\{\w+\})(?=`)")
_CHUNK = re.compile(r"""\S*?(`+)[^`]+\1\S*|"[^"]{1,80}"\S*|\S+""")
_ENDS_SENTENCE = re.compile(r"""[.!?;][)"'*_]*$""")
_ABBREVIATIONS = ("e.g.", "i.e.", "vs.")
_LONGEST_LINE = 4000  # beyond it, a line is data


class Chunk(NamedTuple):
    """A word with its punctuation, or a span of code."""

    text: str
    at: int  # its line in the `Text`


class Sentence(NamedTuple):
    chunks: list[Chunk]
    is_list_item: bool
    paragraph: int


class Prose:
    """What a file says in sentences."""

    def __init__(self, text: Text, path: str) -> None:
        parts = list(_parts(text.source, path))
        said = list(_without_examples([words for _, words in parts], path.endswith(".md")))
        numbers = (n for n, line in enumerate(text.source) if says_something(line))
        places = {number: at for at, number in enumerate(numbers)}
        # For each line that has prose, the code before it.
        self.code = {at: parts[n][0] for n, at in places.items() if said[n] is not None}
        self.sentences = list(_sentences((places.get(n), words) for n, words in enumerate(said)))


@lru_cache(maxsize=4)
def read(text: Text, path: str) -> Prose:
    """The text's prose. Every landing that changed a file asks for the same two versions of it."""
    return Prose(text, path)


def _parts(lines: Sequence[str], path: str) -> Iterator[tuple[str, str | None]]:
    """Each line as its code, and its prose if it has any."""
    if file_kinds.is_prose(path) or _TEXT_DOCUMENT.search(path):
        yield from (("", line) for line in lines)
        return
    marker = next((m for m, files in _LINE_COMMENTS.items() if re.search(files, path, re.I)), "")
    enclosed: dict[int, str | None] = {}
    if path.endswith((".py", ".pyi")):
        enclosed = _in_triple_quotes(lines)
    elif marker.startswith("//"):
        enclosed = _in_block_comments(lines, "/*", "*/")
    elif _MARKUP_FILE.search(path):
        enclosed = _in_block_comments(lines, "<!--", "-->")
    comment = re.compile(rf"(?:^|\s){marker}(?: |$)|^\s*{marker}(?=[A-Za-z])")
    for number, line in enumerate(lines):
        if number in enclosed:
            yield "", enclosed[number]
            continue
        found = comment.search(line) if marker else None
        code = line[: found.start()] if found else line
        is_in_a_string = any(code.count(quote) % 2 for quote in "\"'`")
        if found and not is_in_a_string and _is_for_people(line[found.end() :]):
            yield code, line[found.end() :]
        else:
            yield line, None


def _is_for_people(comment: str) -> bool:
    return not (_DIRECTIVE.match(comment) or _COMMENTED_OUT.match(comment))


def _in_triple_quotes(lines: Sequence[str]) -> dict[int, str | None]:
    """The lines of Python's docstrings, and None for those of its other long strings."""
    found: dict[int, str | None] = {}
    closer, is_docstring, last_code = "", False, ":"
    for number, line in enumerate(lines):
        rest = line
        if not closer:
            code = line.partition("#")[0].rstrip()
            opener = _TRIPLE_QUOTE.search(code)
            is_docstring = bool(_DOCSTRING.match(line)) and last_code.endswith(":")
            last_code = code or last_code
            if not opener:
                continue
            closer, rest = opener[0], line[opener.end() :]
        inside, closed, _ = rest.partition(closer)
        found[number] = inside if is_docstring else None
        if closed:
            closer = ""
    return found


def _in_block_comments(lines: Sequence[str], opener: str, closer: str) -> dict[int, str | None]:
    found: dict[int, str | None] = {}
    is_open = False
    for number, line in enumerate(lines):
        if is_open or line.lstrip().startswith(opener):
            inside, closed, code = line.lstrip().removeprefix(opener).partition(closer)
            is_open = not closed
            if not code.strip() and _is_for_people(inside.removeprefix("*")):
                found[number] = inside.removeprefix("*")
    return found


def _without_examples(lines: Iterable[str | None], is_markdown: bool) -> Iterator[str | None]:
    """None in place of the code that prose shows: fenced, indented, or a doctest."""
    is_fenced = is_doctest = is_in_list = False
    code_beyond: int | None = None  # lines that are indented further than this are code
    for line in lines:
        if line is None:
            is_fenced = is_doctest = False
            code_beyond = None
            yield None
            continue
        if not line.strip():
            is_doctest = False
            if is_markdown and not is_in_list:
                code_beyond = 3
            yield line
            continue
        indent = len(line.expandtabs(4)) - len(line.expandtabs(4).lstrip())
        is_doctest = is_doctest or line.lstrip().startswith((">>> ", "$ "))
        is_indented = code_beyond is not None and indent > code_beyond
        is_fence = bool(_FENCE.match(line)) and not line.strip().startswith("~~~~")
        is_fenced ^= is_fence
        if is_fence or is_fenced or is_doctest or is_indented or len(line) > _LONGEST_LINE:
            yield None
            continue
        is_in_list = bool(_BULLET.match(line)) or (is_in_list and indent > 0)
        code_beyond = indent if _LEADS_TO_CODE.match(line) else None
        yield line


def _sentences(lines: Iterable[tuple[int | None, str | None]]) -> Iterator[Sentence]:
    for number, paragraph in enumerate(_paragraphs(lines)):
        is_list_item = bool(_BULLET.match(paragraph[0][1]))
        chunks: list[Chunk] = []
        for at, line in paragraph:
            bullet = _BULLET.match(line)
            for found in _CHUNK.finditer(_ROLE.sub("", line[bullet.end() if bullet else 0 :])):
                chunks.append(Chunk(found[0], at))
                if _ENDS_SENTENCE.search(found[0]) and not found[0].endswith(_ABBREVIATIONS):
                    yield Sentence(chunks, is_list_item, number)
                    chunks = []
        if chunks:
            yield Sentence(chunks, is_list_item, number)


def _paragraphs(lines: Iterable[tuple[int | None, str | None]]) -> Iterator[list[tuple[int, str]]]:
    paragraph: list[tuple[int, str]] = []
    for at, line in lines:
        words = line if line and re.search(r"\w", line) else ""
        stands_alone = bool(_STANDS_ALONE.match(words))
        if paragraph and (not words or stands_alone or _BULLET.match(words) or _FIELD.match(words)):
            yield paragraph
            paragraph = []
        if words and at is not None:
            paragraph.append((at, words))
        if paragraph and stands_alone:
            yield paragraph
            paragraph = []
    if paragraph:
        yield paragraph
