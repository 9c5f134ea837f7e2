"""The real agent programs, and a scripted model on loopback. `.ci/agents` installs them."""

import contextlib
import json
import os
import shutil
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

FOLDER = os.environ.get("GITSEM_TEST_AGENTS", "")


def why_not(program):
    if not FOLDER or not shutil.which(program, path=FOLDER):
        return f"{program} is not in $GITSEM_TEST_AGENTS; .ci/agents installs it"
    return None


class Model(ThreadingHTTPServer):
    """Makes one scripted tool call a request. None ends a turn; a function is called first."""

    def __init__(self, speak, steps):
        super().__init__(("127.0.0.1", 0), Handler)
        self.speak, self.steps, self.heard = speak, list(steps), []
        self.url = f"http://127.0.0.1:{self.server_port}"

    def reply(self, body):
        if not json.loads(body).get("tools"):  # a side question, such as a title
            return self.speak(0, None)
        self.heard.append(body)
        while self.steps and callable(self.steps[0]):
            self.steps.pop(0)()
        return self.speak(len(self.heard), self.steps.pop(0) if self.steps else None)

    def first_heard(self, words):
        """The number of tool calls and stops before it was told that."""
        return next((n for n, body in enumerate(self.heard) if words in body), None)


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        events = self.server.reply(self.rfile.read(int(self.headers["Content-Length"])).decode())
        self.send_response(200)
        self.send_header("Content-Type", "text/event-stream")
        self.end_headers()
        for event in events:
            name = f"event: {event['type']}\n" if "type" in event else ""
            self.wfile.write(f"{name}data: {json.dumps(event)}\n\n".encode())

    def log_message(self, *_):
        pass


def anthropic(number, call):
    usage = {"input_tokens": 1, "output_tokens": 1}
    message = {"id": f"msg_{number}", "type": "message", "role": "assistant", "model": "m"}
    block, delta = {"type": "text", "text": ""}, {"type": "text_delta", "text": "done"}
    if call:
        block = {"type": "tool_use", "id": f"toolu_{number}", "name": call[0], "input": {}}
        delta = {"type": "input_json_delta", "partial_json": json.dumps(call[1])}
    stop = {"stop_reason": "tool_use" if call else "end_turn"}
    return [
        {"type": "message_start", "message": message | {"content": [], "usage": usage}},
        {"type": "content_block_start", "index": 0, "content_block": block},
        {"type": "content_block_delta", "index": 0, "delta": delta},
        {"type": "content_block_stop", "index": 0},
        {"type": "message_delta", "delta": stop, "usage": usage},
        {"type": "message_stop"},
    ]


class Claude:
    name, speak = "claude", staticmethod(anthropic)

    def write(self, path):
        return "Write", {"file_path": str(path), "content": "x\n"}

    def rewrite(self, path, content):
        return [("Read", {"file_path": path}), ("Write", {"file_path": path, "content": content})]

    def shell(self, command):
        return "Bash", {"command": command}

    def mcp(self, tool, **arguments):
        return f"mcp__gitsem__{tool}", arguments

    def launch(self, team, home, url):
        trusted = {"projects": {str(team.main.path): {"hasTrustDialogAccepted": True}}}
        (home / ".claude.json").write_text(json.dumps(trusted))
        quiet = ("CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC", "DISABLE_AUTOUPDATER")
        env = {"ANTHROPIC_API_KEY": "dummy", "ANTHROPIC_BASE_URL": url, "DISABLE_TELEMETRY": "1"}
        options = ["--permission-mode", "acceptEdits", "--allowedTools", "Bash(echo *)"]
        return env | dict.fromkeys(quiet, "1"), ["-p", "go", *options]


class Pi(Claude):
    name = "pi"

    def write(self, path):
        return "write", {"path": str(path), "content": "x\n"}

    def shell(self, command):
        return "bash", {"command": command}

    def launch(self, team, home, url):
        mock = {"baseUrl": url, "api": "anthropic-messages", "apiKey": "dummy"}
        (home / ".pi/agent").mkdir(parents=True)
        models = {"providers": {"mock": mock | {"models": [{"id": "m"}]}}}
        (home / ".pi/agent/models.json").write_text(json.dumps(models))
        options = ["--provider", "mock", "--model", "m", "--approve", "-p", "go"]
        return {"PI_OFFLINE": "1", "PI_TELEMETRY": "0"}, options


class Codex:
    name = "codex"

    def speak(self, number, call):
        said = [{"type": "output_text", "text": "done"}]
        done = {"type": "message", "role": "assistant", "content": said}
        item = call | {"call_id": f"call_{number}"} if call else done
        return [
            {"type": "response.created", "response": {"id": f"r{number}"}},
            {"type": "response.output_item.done", "item": item},
            {"type": "response.completed", "response": {"id": f"r{number}"}},
        ]

    def write(self, path):
        patch = f"*** Begin Patch\n*** Add File: {path}\n+x\n*** End Patch\n"
        return {"type": "custom_tool_call", "name": "apply_patch", "input": patch}

    def rewrite(self, path, content):
        added = "".join(f"+{line}\n" for line in content.splitlines())
        patch = f"*** Begin Patch\n*** Add File: {path}\n{added}*** End Patch\n"
        return [{"type": "custom_tool_call", "name": "apply_patch", "input": patch}]

    def shell(self, command):
        arguments = json.dumps({"cmd": command, "login": False})
        return {"type": "function_call", "name": "exec_command", "arguments": arguments}

    def mcp(self, tool, **arguments):
        call = {"type": "function_call", "name": tool, "namespace": "mcp__gitsem"}
        return call | {"arguments": json.dumps(arguments)}

    def launch(self, team, home, url):
        (home / ".codex").mkdir(exist_ok=True)
        (home / "tmp").mkdir()
        (home / ".codex/config.toml").write_text(
            'model = "gpt-5.5"\nmodel_provider = "mock"\ncheck_for_update_on_startup = false\n'
            "analytics = { enabled = false }\nfeatures = { plugins = false }\n"
            "sandbox_workspace_write = { exclude_slash_tmp = true }\n"
            f'[model_providers.mock]\nname = "mock"\nbase_url = "{url}/v1"\n'
            'env_key = "MOCK_KEY"\nwire_api = "responses"\n'
            f'[projects."{team.main.path}"]\ntrust_level = "trusted"\n'
        )
        options = ["exec", "-s", "workspace-write", "--dangerously-bypass-hook-trust"]
        # A scripted model is quicker than the server's start, which Codex otherwise does not await.
        options += ["-c", "mcp_servers.gitsem.required=true", "go"]
        return {"MOCK_KEY": "dummy", "TMPDIR": str(home / "tmp")}, options


class Gemini:
    name = "gemini"

    def speak(self, _number, call):
        part = {"functionCall": {"name": call[0], "args": call[1]}} if call else {"text": "done"}
        content = {"role": "model", "parts": [part]}
        return [{"candidates": [{"content": content, "finishReason": "STOP"}]}]

    def write(self, path):
        return "write_file", {"file_path": str(path), "content": "x\n"}

    def shell(self, command):
        return "run_shell_command", {"command": command}

    def mcp(self, tool, **arguments):
        return f"mcp_gitsem_{tool}", arguments

    def launch(self, team, home, url):
        settings = {
            "security": {"auth": {"selectedType": "gemini-api-key"}},
            "privacy": {"usageStatisticsEnabled": False},
            "general": {"enableAutoUpdate": False, "enableAutoUpdateNotification": False},
            "tools": {"useRipgrep": False},
        }
        (home / ".gemini/policies").mkdir(parents=True)
        rule = '[[rule]]\ntoolName = "run_shell_command"\ndecision = "allow"\npriority = 1\n'
        (home / ".gemini/policies/shell.toml").write_text(rule)
        (home / ".gemini/settings.json").write_text(json.dumps(settings))
        trusted = {str(team.folder): "TRUST_FOLDER"}
        (home / ".gemini/trustedFolders.json").write_text(json.dumps(trusted))
        env = {"GEMINI_API_KEY": "dummy", "GOOGLE_GEMINI_BASE_URL": url}
        env["GEMINI_CLI_NO_RELAUNCH"] = "1"  # or it starts twice, to get a larger heap
        options = ["--approval-mode", "auto_edit", "-p", "go"]
        return env, ["-m", "gemini-2.5-flash", *options]


class Copilot(Claude):
    name = "copilot"

    def write(self, path):
        return "create", {"path": str(path), "file_text": "x\n"}

    def shell(self, command):
        return "bash", {"command": command, "description": "run it"}

    def mcp(self, tool, **arguments):
        return f"gitsem-{tool}", arguments

    def launch(self, team, home, url):
        (home / ".copilot").mkdir()
        trusted = {"trustedFolders": [str(team.main.path)]}
        (home / ".copilot/config.json").write_text(json.dumps(trusted))
        env = {
            "COPILOT_OFFLINE": "true",
            "COPILOT_AUTO_UPDATE": "false",
            "COPILOT_PROVIDER_BASE_URL": url,
            "COPILOT_PROVIDER_TYPE": "anthropic",
            "COPILOT_PROVIDER_API_KEY": "dummy",
            "COPILOT_MODEL": "claude-sonnet-4.5",
        }
        return env, ["-p", "go", "--allow-all-tools"]


class OpenCode(Claude):
    name = "opencode"

    def write(self, path):
        return "write", {"filePath": str(path), "content": "x\n"}

    def shell(self, command):
        return "bash", {"command": command}

    def mcp(self, tool, **arguments):
        return f"gitsem_{tool}", arguments

    def launch(self, team, home, url):
        options = {"baseURL": f"{url}/v1", "apiKey": "dummy"}
        mock = {"npm": "@ai-sdk/anthropic", "options": options, "models": {"m": {}}}
        config = {"model": "mock/m", "enabled_providers": ["mock"], "provider": {"mock": mock}}
        online = ("MODELS_FETCH", "AUTOUPDATE", "DEFAULT_PLUGINS", "LSP_DOWNLOAD")
        env = {f"OPENCODE_DISABLE_{what}": "1" for what in online}
        env["npm_config_offline"] = "true"  # or it downloads the types for writing plugins
        return env | {"OPENCODE_CONFIG_CONTENT": json.dumps(config)}, ["run", "go"]


@contextlib.contextmanager
def serving(program, *steps):
    with Model(program.speak, steps) as model:
        threading.Thread(target=model.serve_forever, args=[0.02], daemon=True).start()
        yield model
        model.shutdown()


def drive(program, agent, *steps, flags=()):
    with serving(program, *steps) as model:
        env, options = program.launch(agent.team, agent.team.folder / "home", model.url)
        result = agent.with_env(**env).run(program.name, *options, *flags)
    assert result.code == 0, result
    assert not model.steps, result
    return model
