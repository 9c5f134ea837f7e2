"""Scope overlap, against brute force with an independent matcher."""

import itertools
import re
from functools import cache

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from gitsem.claims.scopes import Scope

# Long enough for a witness to any two of the patterns below.
NAMES = ["".join(p) for n in (1, 2, 3) for p in itertools.product("ab", repeat=n)]
SHORT = ["a", "b", "ab", "ba", "aa", "bb"]
PATHS = [
    "/".join(path)
    for depth, names in ((1, NAMES), (2, NAMES), (3, SHORT), (4, SHORT))
    for path in itertools.product(names, repeat=depth)
]
PLAIN = st.sampled_from(["a", "b", "ab"])
WILD = st.sampled_from(["a", "b", "ab", "*", "?", "**", "a*", "*b", "?b", "??", "*a"])
globs = (
    st.lists(WILD, min_size=1, max_size=3)
    .filter(lambda names: "**" not in names or len(names) < 3 or names[1] == "**")
    .map("/".join)
    .filter(lambda text: "*" in text or "?" in text)
    .map(lambda text: Scope(text, True))
)
directories = st.lists(PLAIN, min_size=1, max_size=2).map(lambda n: Scope("/".join(n) + "/"))
scopes = globs | directories


@cache
def matched(text):
    pattern = re.escape(text + "**" if text.endswith("/") else text)
    pattern = pattern.replace(r"\*\*/", "(.+/)?").replace(r"\*\*", ".+")
    pattern = pattern.replace(r"\*", "[^/]*").replace(r"\?", "[^/]")
    return frozenset(filter(re.compile(pattern).fullmatch, PATHS))


@pytest.mark.thorough
@settings(max_examples=1500)
@given(scopes, scopes)
def test_two_scopes_meet_exactly_when_some_path_lies_in_both(a, b):
    assert a.meets(b) == b.meets(a) == bool(matched(a.text) & matched(b.text))


@settings(max_examples=500)
@given(globs, st.sampled_from(PATHS))
def test_a_glob_covers_exactly_the_paths_it_matches(glob, path):
    assert glob.covers(path) == (path in matched(glob.text))
    assert glob.meets(Scope(path)) == (glob.covers(path) or glob.stem.startswith(f"{path}/"))


@given(scopes, scopes)
def test_scopes_that_meet_are_found_through_their_anchors(a, b):
    assert not a.meets(b) or a.anchor.startswith(b.anchor) or b.anchor.startswith(a.anchor)


@given(scopes, scopes)
def test_containing_is_never_claimed_wrongly(a, b):
    assert not a.contains(b) or matched(b.text) <= matched(a.text)


@pytest.mark.parametrize(
    ("a", "b", "meet"),
    [
        ("src/api", "src/api2", False),
        ("src/api", "src/api/new.py", True),
        ("app/[id]/page.tsx", "app/i/page.tsx", False),
        ("app/[id]/*.tsx", "app/[id]/page.tsx", True),
        ("src/a.py", "**/*.md", False),
        ("src/", "**/*.md", True),
        ("*.py", "src/a.py", False),
        ("src/*/", "src/a/b/c", True),
        ("README", "readme", False),
    ],
)
def test_examples(a, b, meet):
    assert Scope.of_pattern(a).meets(Scope.of_pattern(b)) == meet


def test_a_glob_built_to_backtrack_is_answered():
    assert not Scope("*a" * 30 + "b", True).covers("a" * 250)
