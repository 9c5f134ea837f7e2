"""Sentences that a landing wrote, and that the candidate says in slightly other words."""

from collections import Counter
from collections.abc import Sequence

from gitsem.history import file_kinds
from gitsem.lost_work.dropped import AddedLine
from gitsem.lost_work.meaning import Meaning, stem
from gitsem.lost_work.prose import Prose, Sentence, read
from gitsem.lost_work.versions import Versions
from gitsem.lost_work.words import Pool, is_filler, tokens, words

_MOST = 0.5  # more than this share of the words is kept
_MOST_OF_AN_ENTRY = 0.7  # in a changelog, where different entries read much alike
_LEAST_OF_THE_HEIR = 1 / 3  # with less, their words are in another sentence by chance
_CLAUSE = 3  # topics; to leave out so many, with none in their place, drops a statement
_LONGEST_SENTENCE = 200  # words; beyond it, a run of them is data


def reworded(file: Versions, added: Sequence[AddedLine], gone: Sequence[AddedLine]) -> set[int]:
    """The places of those `gone` lines of prose whose sentences are all mostly kept."""
    if not gone:
        return set()
    now = read(file.now, file.shared.path)
    in_prose = [addition for addition in gone if addition.at in now.code]
    if not in_prose:
        return set()
    result = read(file.result, file.shared.mine.path)
    rewording = _Rewording(file, now, result, added)
    places = {addition.at for addition in in_prose}
    lost: set[int] = set()
    for sentence in now.sentences:
        lines = {chunk.at for chunk in sentence.chunks}
        if lines & places and not rewording.keeps(sentence):
            lost |= lines

    new_code = {tokens(result.code.get(at, file.result.lines[at])) for at in file.mine.adding}
    found = set()
    for addition in in_prose:
        code = tokens(now.code[addition.at])
        is_underline = not words(tokens(file.now.lines[addition.at]))
        keeps_code = not code or code in new_code
        if addition.at not in lost and keeps_code and (words(addition.put) or is_underline):
            found.add(addition.at)
    return found


class _Rewording:
    """The sentences that the candidate takes out of a file, against those that it writes."""

    def __init__(self, file: Versions, now: Prose, result: Prose, added: Sequence[AddedLine]):
        self._added = {addition.at: addition for addition in added}
        self._most = _MOST_OF_AN_ENTRY if file_kinds.is_changelog(file.shared.path) else _MOST
        old, new = (Counter(map(_key, prose.sentences)) for prose in (now, result))
        self._taken_out = old - new
        # What stood before their landing is no rewording of what they made of it.
        replaced = map(_key, read(file.before, file.shared.path).sentences)
        written = (new - old).keys() - set(replaced)
        self._old = [s for s in now.sentences if _key(s) in self._taken_out and _is_short(s)]
        self._new = [s for s in result.sentences if _key(s) in written and _is_short(s)]
        self._runs: dict[tuple[int, int], Meaning] = {}
        self._old_pool, self._new_pool = (
            Pool([" ".join(Meaning(s.chunks).topics) for s in sentences])
            for sentences in (self._old, self._new)
        )

    def keeps(self, sentence: Sentence) -> bool:
        put = self._put_in(sentence)
        if not put or _key(sentence) not in self._taken_out:
            return True
        if not _is_short(sentence):
            return False
        theirs = Meaning(sentence.chunks)
        heir = self._heir(theirs)
        if heir is None or theirs.contradicts(heir) or self._has_another_source(theirs, heir):
            return False
        if sentence.is_list_item and _is_a_sibling(theirs, heir):
            return False
        own = {stem(word) for word in put if not is_filler(word)} or set(map(stem, put))
        left_out, brought_in = own - set(heir.words), set(heir.topics) - set(theirs.topics)
        return (
            _share(own, heir) > _MOST
            and len(left_out) - len(brought_in) < _CLAUSE
            and _keeps_values(theirs, heir, put)
            and not self._taken_from(sentence) & brought_in
        )

    def _put_in(self, sentence: Sentence) -> set[str]:
        """The words of it that are the landing's."""
        return {
            word.strip("_")
            for chunk in sentence.chunks
            if chunk.at in self._added
            for word in words(tokens(chunk.text))
            if word in self._added[chunk.at].put and word.strip("_")
        }

    def _taken_from(self, sentence: Sentence) -> set[str]:
        """The words that the landing took out of it."""
        found = set()
        for at in {chunk.at for chunk in sentence.chunks} & self._added.keys():
            edit = self._added[at].edit
            line = " ".join(chunk.text for chunk in sentence.chunks if chunk.at == at)
            if (source := edit.removed.closest(line, _MOST)) is not None:
                found |= {stem(w) for w in words(edit.removed.bags[source]) if w in edit.lost}
        return found

    def _heir(self, theirs: Meaning) -> Meaning | None:
        """The new sentence that has most of it; failing that, the two that it was split into."""
        topics = set(theirs.topics)
        leads = self._new_pool.leads(" ".join(theirs.topics))
        for length in (1, 2):
            runs = (self._run(at, length) for at in leads)
            heirs = [run for run in runs if _share(set(run.topics), theirs) >= _LEAST_OF_THE_HEIR]
            best = max(heirs, key=lambda h: (_share(topics, h), -len(h.words)), default=None)
            if best and _share(topics, best) > self._most:
                return best
        return None

    def _run(self, start: int, length: int) -> Meaning:
        """So many new sentences read as one, as far as their paragraph goes."""
        if (start, length) not in self._runs:
            run = self._new[start : start + length]
            chunks = [c for s in run if s.paragraph == run[0].paragraph for c in s.chunks]
            self._runs[start, length] = Meaning(chunks)
        return self._runs[start, length]

    def _has_another_source(self, theirs: Meaning, heir: Meaning) -> bool:
        """Whether the heir comes from a sentence that is like theirs, and has little of theirs."""
        source = self._old_pool.closest(" ".join(heir.topics))
        if source is None:
            return False
        own = set(theirs.topics) - self._old_pool.bags[source].keys()
        return bool(own) and _share(own, heir) <= _MOST


def _key(sentence: Sentence) -> tuple[str, ...]:
    return tuple(chunk.text for chunk in sentence.chunks)


def _is_short(sentence: Sentence) -> bool:
    return len(sentence.chunks) <= _LONGEST_SENTENCE


def _share(stems: set[str], heir: Meaning) -> float:
    return len(stems.intersection(heir.words)) / (len(stems) or 1)


def _keeps_values(theirs: Meaning, heir: Meaning, put: set[str]) -> bool:
    """Whether each of their values is there, and the numbers are in the same order."""
    values = [value for value in theirs.values if value in put or not value[0].isalnum()]
    for value, count in Counter(values).items():
        is_plain = value.isalpha() and value[1:].islower()
        found = heir.words.count(stem(value)) if is_plain else heir.values.count(value)
        if found < (1 if value[0].isalpha() else count):
            return False
    numbers = iter(heir.values)
    return all(value in numbers for value in values if value[0].isdigit())


def _is_a_sibling(theirs: Meaning, heir: Meaning) -> bool:
    """Whether it is the same frame around another topic, as the next item of a list would be."""
    lost, gained = set(theirs.topics) - set(heir.topics), set(heir.topics) - set(theirs.topics)
    frame = [word for word in theirs.words if word not in lost]
    return bool(lost and gained) and frame == [word for word in heir.words if word not in gained]
