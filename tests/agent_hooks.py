"""Calling `gitsem-hook` as an agent program does."""

import json
import subprocess


def hook(agent, event, program="claude", raw=None, executable="gitsem-hook", **fields):
    """Its answer. Whatever happens it must exit 0, since 2 would block the agent."""
    payload = json.dumps({"cwd": str(agent.path), **fields}).encode() if raw is None else raw
    done = subprocess.run(
        [executable, program, event],
        cwd=agent.path,
        env=agent.team.env | agent.env,
        input=payload,
        capture_output=True,
        timeout=100,
    )
    assert (done.returncode, done.stderr) == (0, b""), done.stderr.decode()
    return json.loads(done.stdout or "{}")


def naming(agent, path, **more):
    return {"tool_name": "Write", "tool_input": {"file_path": str(agent.path / path), **more}}


def before(agent, path, **options):
    """What the model hears before it writes there. A denial starts with "DENY"."""
    said = hook(agent, "before", **naming(agent, path), **options).get("hookSpecificOutput", {})
    if "permissionDecision" in said:
        assert (said["hookEventName"], said["permissionDecision"]) == ("PreToolUse", "deny")
        return f"DENY {said['permissionDecisionReason']}"
    return said.get("additionalContext", "")


def after(agent, files=None, *, shell=True):
    """Write these by a shell command, or else by a tool. Returns what the model hears."""
    agent.write(files or {})
    call = {"tool_name": "Bash"} if shell else naming(agent, *files)
    return hook(agent, "after", **call).get("hookSpecificOutput", {}).get("additionalContext", "")


def stop(agent, **fields):
    """Why the agent must go on, or nothing."""
    answer = hook(agent, "stop", **fields)
    assert not answer or answer["decision"] == "block"
    return answer.get("reason", "")


def claims(team):
    return {(c["agent"], c["scope"], c["mode"]) for c in team.main.verb("claim").claims}
