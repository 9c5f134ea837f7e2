"""git sem install and uninstall, for the agent programs."""

import json
import sys
import tomllib

import pytest

from gitsem.install.agents import claude, settings
from gitsem.install.agents.model import Options
from gitsem.install.project import agents_md

OWN_HOOK = '{"matcher": "Bash", "hooks": [{"type": "command", "command": "./lint \\u00e9"}]}'
THEIRS = {
    "claude": {
        ".claude/settings.json": '\ufeff{\r\n\t"permissions": {"allow": ["Bash(ls)"]},\r\n'
        f'\t"hooks": {{\r\n\t\t"PreToolUse": [\r\n\t\t\t{OWN_HOOK}\r\n\t\t]\r\n\t}}\r\n}}',
        ".mcp.json": '{"mcpServers": {"docs": {"command": "é", "timeout": 1.50}}}\n',
    },
    "codex": {".codex/config.toml": '\ufeff# mine\r\n[mcp_servers.docs]\r\ncommand = "d" # too'},
    "pi": {".pi/extensions/mine.ts": "// mine\n"},
    "gemini": {".gemini/settings.json": '{\n  // mine\n  "theme": "a//b" // too\n}\n'},
    "cursor": {".cursor/hooks.json": '{"version": 1, "hooks": {"stop": [{"command": "./x"}]}}'},
    "copilot": {".mcp.json": '{"mcpServers": {"docs": {"command": "d"}}}\n'},
    "opencode": {".opencode/plugins/mine.ts": "// mine\n"},
}


def files(agent):
    found = (p for p in agent.path.rglob("*") if p.is_file() and ".git" not in p.parts)
    return {str(p.relative_to(agent.path)): p.read_bytes().decode() for p in found}


def is_subsequence(short, long):
    letters = iter(long)
    return all(letter in letters for letter in short)


@pytest.mark.parametrize("program", THEIRS)
def test_installing_only_adds_is_repeatable_and_can_be_undone(team, program):
    me = team.main
    me.write(THEIRS[program])
    original = files(me)

    first = me.within("src").verb("sem", "install", program)
    installed = files(me)
    assert any("trust" in step for step in first.steps) or program == "opencode"
    assert set(first.files) == {name for name in installed if installed[name] != original.get(name)}
    for name, content in THEIRS[program].items():
        assert is_subsequence(content, installed[name])
        assert "\r\n" not in content or "\n" not in installed[name].replace("\r\n", "")
    written = "".join(installed[name] for name in first.files)
    assert "gitsem-hook" in written and '"mcp"' in written
    for unwanted in (str(team.folder), sys.prefix, "enqueue_land", "land *", '"land"', "approve"):
        assert unwanted not in written

    assert me.verb("sem", "install", program).files == []
    assert files(me) == installed
    me.git("sem", "uninstall", program)
    assert files(me) == original


def test_landing_is_approved_on_request_and_what_codex_adds_later_survives(team):
    me, config = team.main, ".codex/config.toml"
    me.git("sem", "install", "claude", "--allow-land")
    settings = json.loads(me.read(".claude/settings.json"))
    assert "Bash(git land *)" in settings["permissions"]["allow"]
    [guard] = settings["hooks"]["PreToolUse"][0]["hooks"]
    assert me.sh(f"PATH=/nowhere; {guard['command']}").code == 0  # for a clone without gitsem

    me.git("sem", "install", "codex")
    me.write({config: me.read(config) + "tool_timeout_sec = 9\n\n[features]\nmine = true\n"})
    me.git("sem", "install", "codex", "--allow-land")
    server = tomllib.loads(me.read(config))["mcp_servers"]["gitsem"]
    assert (server["default_tools_approval_mode"], server["tool_timeout_sec"]) == ("approve", 9)
    me.git("sem", "uninstall", "codex")
    assert tomllib.loads(me.read(config)) == {"features": {"mine": True}}


@pytest.mark.parametrize(
    ("name", "own", "line"),
    [
        ("CLAUDE.md", b"Use tabs.\r\n", b"\r\n@AGENTS.md\r\n"),
        ("CLAUDE.md", b"caf\xe9, and no line break", b"\n@AGENTS.md"),
        (".claude/CLAUDE.md", b"Use tabs.\n", b"\n@../AGENTS.md\n"),
        ("CLAUDE.md", b"See @AGENTS.md\n", None),
        ("CLAUDE.md", "Use tabs.".encode("utf-16"), None),
    ],
)
def test_the_protocol_is_imported_once_and_taken_out_again(tmp_path, name, own, line):
    agents_md.write(tmp_path)
    (path := tmp_path / name).parent.mkdir(exist_ok=True)
    path.write_bytes(own)

    for _ in range(2):
        settings.install(str(tmp_path), claude.PROGRAM, Options())
    added = path.read_bytes().removeprefix(own)
    assert (added.endswith(line) and added.count(b"@") == 1) if line else not added
    settings.uninstall(str(tmp_path), claude.PROGRAM)
    assert path.read_bytes() == own


def test_a_protocol_written_later_is_imported_only_where_it_is_not_seen(team):
    me = team.main
    (me.path / "CLAUDE.md").symlink_to("AGENTS.md")
    me.git("sem", "install", "claude")
    assert "GEMINI.md" not in me.verb("sem", "install", "gemini").files

    assert "imported AGENTS.md into GEMINI.md" in me.git("sem", "init", "--no-hooks")
    assert "@AGENTS.md" in me.read("GEMINI.md") and "@AGENTS.md" not in me.read("CLAUDE.md")
    me.git("sem", "uninstall", "gemini")
    assert not (me.path / "GEMINI.md").exists()
    me.write({".gemini/settings.json": '{"context": {"fileName": ["AGENTS.md"]}}'})
    assert me.verb("sem", "install", "gemini").files == [".gemini/settings.json"]


def test_the_users_own_server_for_codex_is_neither_replaced_nor_removed(team):
    own = {".codex/config.toml": '[mcp_servers.gitsem]\ncommand = "/my/own"\n'}
    team.main.write(own)
    original = files(team.main)
    refused = team.main.try_verb("sem", "install", "codex")
    assert refused.code == 2 and "take your own mcp_servers.gitsem" in refused.message
    team.main.git("sem", "uninstall", "codex")
    assert files(team.main) == original


def test_copilot_neither_makes_claude_codes_file_of_servers_nor_takes_its_server(team):
    me = team.main
    assert ".mcp.json" not in me.verb("sem", "install", "copilot").files
    me.git("sem", "install", "claude")
    servers = me.read(".mcp.json")
    assert me.verb("sem", "install", "copilot").files == []
    me.git("sem", "uninstall", "copilot")
    assert me.read(".mcp.json") == servers and not (me.path / ".github").exists()


def test_uninstalling_leaves_the_users_own_rule_for_landing(team):
    own = '{"permissions": {"allow": ["Bash(git land *)"]}}'
    team.main.write({".claude/settings.json": own})
    team.main.sh("git sem install claude && git sem uninstall claude")
    assert team.main.read(".claude/settings.json") == own


def test_a_file_that_cannot_be_merged_is_named_and_nothing_changes(team):
    for program, name, content in (
        ("claude", ".mcp.json", '{"mcpServers": '),
        ("claude", ".mcp.json", '{"mcpServers": {"gitsem": {"command": "/my/own"}}}'),
        ("gemini", ".gemini/settings.json", '{"hooks": {"AfterTool": "x"}}'),
        ("pi", ".pi/extensions/gitsem.ts", "// my own\n"),
        ("cursor", ".cursor/hooks.json", '{"version": 1, "hooks": []}'),
        ("codex", ".codex", ""),
    ):
        team.main.write({name: content})
        original = files(team.main)
        refused = team.main.try_verb("sem", "install", program)
        assert refused.code == 2 and name in refused.message
        assert files(team.main) == original


def test_doctor_checks_trust_and_that_every_worktree_has_the_hooks(team):
    ann = team.agent("ann")
    team.main.git("sem", "install", "claude")
    (programs := team.folder / "programs").mkdir()
    (programs / "claude").symlink_to(sys.executable)  # doctor only looks whether it is there
    me = team.main.with_env(PATH=f"{programs}:{team.env['PATH']}")

    def faults():
        checks = me.try_verb("sem", "doctor").checks
        return [c["message"] for c in checks if c["name"] == "agents" and not c["ok"]]

    untrusted, lacking = faults()
    assert "does not trust" in untrusted and str(ann.path) in lacking
    trust = {"projects": {str(me.path): {"hasTrustDialogAccepted": True}}}
    (team.folder / "home/.claude.json").write_text(json.dumps(trust))
    me.commit({})
    ann.git("merge", "main")
    [unapproved] = faults()
    assert "server is not approved" in unapproved
    me.write({".claude/settings.local.json": '{"enabledMcpjsonServers": ["gitsem"]}'})
    assert faults() == []
