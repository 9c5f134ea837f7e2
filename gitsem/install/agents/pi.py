"""pi: what gitsem adds to its settings, and whether the user has trusted that."""

import os
from collections.abc import Iterator
from typing import Any

from gitsem.errors import Hint
from gitsem.git.repo import Repo
from gitsem.install.agents import model, user_settings
from gitsem.install.agents.headless import Headless, Heard, Launch, Rights, tool_call
from gitsem.install.agents.model import Fault, Files, Options, Program, Settings

_STEPS = ["trust each worktree, or a folder above them, when pi asks; headless, pass --approve"]


def _files(options: Options) -> Files:
    return {
        ".pi/extensions/gitsem.ts": model.hook_source("pi-extension.ts"),
        ".pi/mcp.json": Settings(server={**model.SERVER, "exposure": "direct"}),
        ".pi/extensions/gitsem-shell.ts": model.hook_source("pi-shell-extension.ts"),
    }


def _trust_faults(repo: Repo) -> Iterator[Fault]:
    home = os.environ.get("PI_CODING_AGENT_DIR", "~/.pi/agent")
    saved = user_settings.read_json(os.path.join(home, "trust.json"))
    above = sorted((x for x in saved or {} if user_settings.is_within(repo.here.path, x)), key=len)
    if not above or saved[above[-1]] is not True:
        yield "pi does not trust this worktree, so it skips the extension", Hint(_STEPS[0])


def _launch(rights: Rights) -> Launch:
    trust = ["--approve"] if rights.has_hooks else []
    caveat = "pi has no permissions and no sandbox: it can run any command, with your rights"
    return Launch(["--print", "--mode", "json", *trust], caveat=caveat)


def _hear(event: Any) -> Heard:
    if event["type"] == "tool_execution_start":
        return Heard(doing=tool_call(event["toolName"], event["args"]))
    if event["type"] != "message_end" or event["message"]["role"] != "assistant":
        return Heard()
    message, usage = event["message"], event["message"]["usage"]
    said = "".join(block.get("text", "") for block in message["content"])
    return Heard(
        words=message.get("errorMessage") or said,
        input_tokens=usage["input"] + usage["cacheRead"] + usage["cacheWrite"],
        output_tokens=usage["output"],
        cost=usage["cost"]["total"],
    )


PROGRAM = Program(
    headless=Headless("pi", _launch, _hear),
    files=_files,
    manual_steps=_STEPS,
    trust_faults=_trust_faults,
    has_allow_list=False,
)
