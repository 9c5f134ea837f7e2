"""Lines as words and signs, so that layout plays no part in comparing them."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from functools import cached_property, lru_cache
from itertools import chain

Bag = Counter[str]

# Brackets, quotes and separators are left out: formatters and list merges change them freely.
_TOKEN = re.compile(r"""\d+(?:\.\d+)+\w*|\w+|[^\w\s()\[\]{},;'"`\\\ufeff]""")
_CONSTANTS = {"true", "false", "none", "null", "nil", "yes", "no", "on", "off"}
# Letters that no name has. They end each word of a remark or a string, to set it apart from code.
IN_REMARK, IN_STRING = "\u02c1", "\u02c0"
_LEADS = 3
_LINES_PER_LEAD = 12
COMPARISON = re.compile(r"[=!]==?|[<>]=")
ALIKE = 0.6
RELATED = 0.5  # enough, for a line in the very place of another
SAME = 0.8


@lru_cache(maxsize=1 << 16)
def tokens(line: str) -> tuple[str, ...]:
    return tuple(_TOKEN.findall(line))


def says_something(line: str) -> bool:
    return _TOKEN.search(line) is not None


def bag(lines: Iterable[str]) -> Bag:
    return Counter(chain.from_iterable(map(tokens, lines)))


def is_word(token: str) -> bool:
    return token[0].isalnum() or token[0] == "_"


def is_constant(token: str) -> bool:
    return token[0].isdigit() or token.lower() in _CONSTANTS


def marked(text: str, mark: str) -> str:
    return _TOKEN.sub(lambda found: found[0] + mark if is_word(found[0]) else found[0], text)


def plain(text: str) -> str:
    """As the file has it."""
    return text.replace(IN_REMARK, "").replace(IN_STRING, "")


def words(found: Iterable[str]) -> set[str]:
    return set(filter(is_word, found))


def weight(found: Bag) -> int:
    """How many words; signs count only where there is no word."""
    return sum(n for token, n in found.items() if is_word(token)) or min(found.total(), 1)


@lru_cache(maxsize=1 << 16)
def _marks(line: str) -> frozenset[tuple[str, int]]:
    """Its tokens, with repeats numbered so that sets can count them."""
    return frozenset((token, n) for token, count in bag([line]).items() for n in range(count))


def likeness(one: str, other: str) -> float:
    """From 0 for lines with nothing in common, to 1."""
    a, b = _marks(one), _marks(other)
    return 2 * len(a & b) / (len(a) + len(b) or 1)


class Pool:
    """Lines that can be searched for the one most like another, at a bounded cost."""

    def __init__(self, lines: Sequence[str]) -> None:
        self.lines = lines
        self.bags = [Counter(tokens(line)) for line in lines]
        self.all = bag(lines)
        self._closest: dict[str, tuple[float, int]] = {}
        self._holding: dict[str, list[int]] = defaultdict(list)
        for at, found in enumerate(self.bags):
            for token in found:
                self._holding[token].append(at)

    @cached_property
    def comparisons(self) -> set[str]:
        return {found for line in self.lines for found in COMPARISON.findall(line)}

    def leads(self, line: str) -> list[int]:
        """Some of the lines that share its rarest tokens."""
        shared = [self._holding[t] for t in dict.fromkeys(tokens(line)) if t in self._holding]
        rarest = sorted(shared, key=len)[:_LEADS]
        return sorted({at for holding in rarest for at in holding[:_LINES_PER_LEAD]})

    def closest(self, line: str, at_least: float = ALIKE) -> int | None:
        if line not in self._closest:
            scores = ((likeness(line, self.lines[at]), at) for at in self.leads(line))
            self._closest[line] = max(scores, key=lambda score: score[0], default=(0, 0))
        score, best = self._closest[line]
        return best if score >= at_least else None
