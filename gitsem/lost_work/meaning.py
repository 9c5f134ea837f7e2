"""What a sentence says, as far as its words show: its topics, its values and its negations."""

import re
from collections.abc import Sequence
from itertools import pairwise

from gitsem.lost_work.prose import Chunk
from gitsem.lost_work.words import is_filler, tokens

_PLAIN_WORD = re.compile(r"[^\W\d_]+(?:['\u2019-][^\W\d_]+)*")
_PUNCTUATION = ".,;:!?()[]*_\u2014"
_NEGATION = re.compile(
    r"not?|never|cannot|without|neither|nor|none|nothing|nobody|unless|except|\w+n['\u2019]t"
)
_VALUE = re.compile(
    r"true|false|null|nil|only|zero|two|three|four|five|six|seven|eight|nine|ten|twice|half"
    r"|hundred|thousand|million"
)
_SETS_A_VALUE = re.compile(r"\b(default|(defaults?|sets?)\b.* (to|is|are))$")
_SETTING_REACH = 8  # words from "default" to its value
_PLACEHOLDER = re.compile(r"#?(X{3,}|N{3,}|TBD)")
_NEGATING_PREFIXES = ("un", "non", "in", "im", "dis", "de", "ir")
_NEGATION_REACH = 3  # topics after it
# To put one of a row in place of another changes what is said.
_ALTERNATIVES = """
    must may should | required optional | always sometimes usually rarely | all some any
    | and or | before after during | first last | min minimum max maximum | least most
    | more less fewer | above below | over under | upper lower higher | larger smaller
    | uppercase lowercase | longer shorter | faster slower | newest oldest | new old
    | newer older | earlier later | next previous | left right | top bottom | on off
    | ascending descending | increase decrease | enable disable | include exclude
    | inclusive exclusive | allow deny forbid reject accept refuse | add remove delete keep drop
    | read write | open close | start stop end | input output | import export | inside outside
    | public private | local remote global | client server | absolute relative | show hide
    | success failure | succeed pass fail | positive negative | same different | up down
    | raise return ignore | warning error | encode decode | encrypt decrypt | push pull
    | millisecond second minute hour day week month year | hourly daily weekly monthly yearly
    | bit byte kilobyte megabyte gigabyte | synchronous asynchronous | once repeatedly
    | one many several
"""


def stem(word: str) -> str:
    """The word without its case and its commonest English endings."""
    word = re.sub(r"['\u2019]s$", "", word.lower())
    word = re.sub(r"(?<=\w\w)ie[sd]$", "y", word)
    word = re.sub(r"(?<=\w{3})(ing|ed|es|(?<!s)s|e)$", "", word)
    return re.sub(r"(?<=\w\w)(\w)\1$", r"\1", word)


_ROWS = [frozenset(map(stem, row.split())) for row in _ALTERNATIVES.split("|")]


class Meaning:
    """The words of a sentence, sorted by how freely a rewording may treat them."""

    def __init__(self, chunks: Sequence[Chunk]) -> None:
        self.words: list[str] = []  # the stems of all
        self.topics: list[str] = []  # those that are no filler
        self.values: list[str] = []  # numbers, names, code and what is quoted, as written
        self._negations: list[int] = []  # how many topics come before each
        for number, chunk in enumerate(chunks):
            word = chunk.text.strip(_PUNCTUATION)
            if _PLACEHOLDER.fullmatch(word):
                continue
            if _NEGATION.fullmatch(word.lower()):
                self._negations.append(len(self.topics))
                self.words += map(stem, re.findall(r"\w+", word))
                continue
            parts = [t.strip("_") for t in tokens(word) if t.strip("_")[:1].isalnum()]
            if _is_a_value(word, chunks[max(number - _SETTING_REACH, 0) : number]):
                self.values += parts + re.findall(r"[<>=!]=|[<>](?![\w/])|^--?(?=\w)", word)
            self.words += map(stem, parts)
            self.topics += (stem(part) for part in parts if not is_filler(part))

    def contradicts(self, other: "Meaning") -> bool:
        """Whether `other` negates something else, or has the opposite of one of these words."""
        if len(self._negations) != len(other._negations):
            return True
        for own, others in zip(self._negations, other._negations, strict=True):
            negated = self.topics[own : own + 1]
            if negated and negated[0] not in other.topics[others : others + _NEGATION_REACH]:
                return True
        lost, gained = set(self.words) - set(other.words), set(other.words) - set(self.words)
        if any(row & lost and row & gained for row in _ROWS):
            return True
        return any(
            prefix + word in opposite
            for plain, opposite in ((lost, gained), (gained, lost))
            for word in plain
            if not is_filler(word)
            for prefix in _NEGATING_PREFIXES
        ) or ("non" in lost | gained)


def _is_a_value(word: str, earlier: Sequence[Chunk]) -> bool:
    if not _PLAIN_WORD.fullmatch(word) or _VALUE.fullmatch(word.lower()):
        return True
    if is_filler(word):
        return False
    before = " ".join(chunk.text.strip(_PUNCTUATION).lower() for chunk in earlier)
    has_inner_capital = any(b.isupper() and a != "-" for a, b in pairwise(word))
    is_a_name = word[0].isupper() and bool(earlier) and earlier[-1].text[-1].isalpha()
    return has_inner_capital or is_a_name or bool(_SETS_A_VALUE.search(before))
