import pytest
from hypothesis import given
from hypothesis import strategies as st

from gitsem.accord import planfile

CLEAN = """# Plan

## Goal
Add rate limits

## Touches
- src/api/
- app/[id]/page.tsx

## Depends on
- db.py

## Agreements
- bo-2: I keep your retries
- Override: cy -- the default must change

## Next steps
- write the test
"""
VARIANTS = {
    "windows": "\ufeff" + CLEAN.replace("\n", "\r\n"),
    "upper case": CLEAN.replace("Goal", "GOAL:").replace("Depends on", "DEPENDS ON"),
    "stars": CLEAN.replace("\n- ", "\n* "),
    "numbers": CLEAN.replace("\n- ", "\n  1. "),
    "backticks": CLEAN.replace("src/api/", "`src/api/` (the `limit` bit)").replace("cy", "`cy`"),
    "remarks": CLEAN.replace("db.py", "./db.py - for the pool").replace("api/\n", "api/: new\n"),
    "em dash": CLEAN.replace("--", "\N{EM DASH}").replace("bo-2:", "bo-2 \N{EM DASH}"),
    "colon": CLEAN.replace("Override: cy --", "override cy:"),
    "bold": CLEAN.replace("## Touches", "**Touches:**")
    .replace("Override:", "**Override:**")
    .replace("bo-2:", "**@bo-2**:"),
    "inline": CLEAN.replace("## Goal\n", "Goal: ").replace("/\n- app", "/, app"),
    "underlined": CLEAN.replace("## Goal\n", "Goal\n----\n"),
    "blank lines": CLEAN.replace("\n", "\n\n").replace("Add", "<!-- say what\nfor -->Add"),
    "wrapped": CLEAN.replace("your retries", "your\n  retries"),
    "no override": CLEAN.replace("- bo-2", "- Override: none - nothing is overridden\n- bo-2"),
    "example": CLEAN + "```text\n- Override: dee -- for example\n```\n",
    "subheading": CLEAN.replace("- app", "### Pages\n- app"),
    "link": CLEAN.replace("db.py", "[db.py](../../db.py)"),
    "nothing": CLEAN.replace("- db.py", "- db.py\n- (none)"),
}


def read(written):
    return planfile.parse(planfile.decode(written.encode(), "plan.md"))


def test_a_clean_plan():
    assert read(CLEAN) == planfile.PlanFile(
        goal="Add rate limits",
        touches=["src/api/", "app/[id]/page.tsx"],
        depends=["db.py"],
        tests=[],
        next="write the test",
        agreements=[("bo-2", "I keep your retries")],
        overrides=[("cy", "the default must change")],
    )


@pytest.mark.parametrize("name", VARIANTS)
def test_a_plan_as_it_is_really_written_reads_the_same(name):
    assert read(VARIANTS[name]) == read(CLEAN)


def test_a_goal_that_speaks_of_overriding_is_a_goal():
    plan = read("## Goal\nOverride the default: use UTC\n## Touches\n- override.py\n")
    assert (plan.goal, plan.touches) == ("Override the default: use UTC", ["override.py"])
    assert plan.overrides == []
    assert read("## Goal\nTests: make them pass\n").goal == "Tests: make them pass"


def test_one_agreement_can_name_several_agents():
    agreed = read("## Agreements\n- ann, `bo` and cy: kept\n").agreements
    assert agreed == [("ann", "kept"), ("bo", "kept"), ("cy", "kept")]


@given(st.lists(st.sampled_from(CLEAN.split("\n")) | st.text(max_size=30)).map("\n".join))
def test_no_text_breaks_the_parser_or_gets_a_control_character_through(written):
    plan = planfile.parse(written)
    words = [plan.goal, plan.next, *plan.touches, *sum(plan.agreements + plan.overrides, ())]
    assert not any(ord(letter) < 32 for word in words for letter in word)


@pytest.mark.parametrize(
    ("line", "agents"),
    [
        ("Override: a-a_ -- why", ["a-a_"]),
        ("Override: _ann -- why", ["_ann"]),
        ("Override: ann_ and bo__: why", ["ann_", "bo__"]),
        ("Override: `_ann_` -- why", ["_ann_"]),
        ("**Override:** **ann_** -- why", ["ann_"]),
        ("Override: _ann_ and __bo__ -- why", ["ann", "bo"]),
        ("Override: _ann and bo_ -- why", ["ann", "bo"]),
        ("Override: __ann:__ why", ["ann"]),
        ("_Override:_ ann_ -- why", ["ann_"]),
        ("__Override: ann__ -- why", ["ann"]),
    ],
)
def test_an_underscore_belongs_to_a_name_unless_it_is_emphasis(line, agents):
    assert planfile.parse(line).overrides == [(agent, "why") for agent in agents]


def test_an_agreement_keeps_the_underscores_of_its_agent_and_its_text():
    plan = planfile.parse("## Agreements\n- bo_: _retry stays private\n")
    assert plan.agreements == [("bo_", "_retry stays private")]


def test_a_plan_pasted_from_a_terminal_reads_as_it_does_without_its_colours():
    lines = ["Goal: paging", "## Touches", "- api.py", "Override: ann -- newest first"]
    coloured = planfile.parse("".join(f"\x1b[1;32m{line}\x1b(B\x1b[m\n" for line in lines))

    assert coloured == planfile.parse("\n".join(lines))
    assert (coloured.goal, coloured.touches) == ("paging", ["api.py"])
