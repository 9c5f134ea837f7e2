"""gitsem's table goes into Codex's config.toml and out again, and nothing else changes."""

import pytest

from gitsem.install.agents.toml_file import with_table

PLAIN = '[mcp_servers.gitsem]\ncommand = "git"\nargs = ["sem", "mcp"]\n'
APPROVAL = 'default_tools_approval_mode = "approve"\n'
NEWLINES = pytest.mark.parametrize("newline", ["\n", "\r\n"])


@NEWLINES
@pytest.mark.parametrize(
    "own",
    [
        "a = 1\n\n",
        "\ufeff# mine\n[mcp_servers.docs]\nb = 1 # no line break",
        "[[x]]\na = 1\n[y]\nb = 1\n[[x]]\na = 2\n",
        'mcp_servers.docs.command = "d"\n',
    ],
)
def test_the_table_is_appended_updated_and_removed_byte_for_byte(own, newline):
    own = own.replace("\n", newline)
    plain = with_table(own, PLAIN)
    approving = with_table(plain, PLAIN + APPROVAL)

    assert plain == own + f"\n{PLAIN}".replace("\n", newline)
    assert approving == plain + APPROVAL.replace("\n", newline)
    assert with_table(approving, PLAIN) == plain
    assert with_table(approving, "") == own


@NEWLINES
def test_a_table_that_was_reformatted_and_commented_on_is_still_ours(newline):
    table = '[ mcp_servers."gitsem" ]\n# why\ncommand = "git"\n\n'
    table += 'args = [\n  "sem",\n  "mcp",\n]\ntool_timeout_sec = 9 # slow\n'
    below = "\n# about features\n[features]\nmine = true\n"

    def saved(*parts):
        return "".join(parts).replace("\n", newline)

    assert with_table(saved(table, below), PLAIN) == saved(table, below)
    assert with_table(saved(table, below), PLAIN + APPROVAL) == saved(table, APPROVAL, below)
    assert with_table(saved(table, below), "") == saved("# why\n", below)


def test_a_key_is_added_to_a_table_that_ends_without_a_line_break():
    assert with_table(PLAIN.rstrip(), PLAIN + APPROVAL) == PLAIN + APPROVAL


@pytest.mark.parametrize(
    "own",
    [
        'mcp_servers = { docs = { command = "d" } }\n',
        '[mcp_servers]\ngitsem = { command = "mine" }\n',
        'text = """\n[mcp_servers.gitsem]\ncommand = "x"\n"""\n',
    ],
)
def test_a_file_that_the_table_would_damage_is_refused(own):
    with pytest.raises(ValueError, match="take your own"):
        with_table(own, PLAIN)
