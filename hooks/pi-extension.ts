// Written by `git sem install pi`. Do not edit; `git sem uninstall pi` takes it out.
import { spawn } from "node:child_process";

const WRITERS = ["write", "edit"];
const SECONDS = { before: 10, stop: 1860 };

// Never rejects: pi blocks the tool when a handler throws.
function ask(event, ctx, fields = {}) {
  return new Promise((resolve) => {
    const child = spawn("gitsem-hook", ["pi", event], {
      cwd: ctx.cwd,
      stdio: ["pipe", "pipe", "ignore"],
    });
    const timer = setTimeout(() => child.kill(), (SECONDS[event] ?? 30) * 1000);
    let output = "";
    child.stdout.on("data", (chunk) => (output += chunk));
    child.stdin.on("error", () => {});
    child.on("error", () => {}); // gitsem is not installed; "close" follows
    child.on("close", () => {
      clearTimeout(timer);
      resolve(output);
    });
    child.stdin.end(JSON.stringify({ cwd: ctx.cwd, ...fields }));
  })
    .then((output) => JSON.parse(output))
    .catch(() => ({}));
}

const tool = (event) => ({ tool_name: event.toolName, tool_input: { path: event.input.path } });
const edit = (event) => ({ tool_name: event.toolName, tool_input: event.input });
const context = (answer) => answer.hookSpecificOutput?.additionalContext;
const message = (content) => ({ customType: "gitsem", content, display: true });

export default function (pi) {
  let started = false;
  let resumed = false;

  pi.on("before_agent_start", async (_event, ctx) => {
    const news = context(await ask(started ? "prompt" : "start", ctx));
    started = true;
    if (news) return { message: message(news) };
  });

  pi.on("tool_call", async (event, ctx) => {
    if (!WRITERS.includes(event.toolName)) return;
    const answer = await ask("before", ctx, edit(event));
    const reason = answer.hookSpecificOutput?.permissionDecisionReason;
    if (reason) return { block: true, reason };
    if (context(answer)) pi.sendMessage(message(context(answer)), { deliverAs: "steer" });
  });

  pi.on("tool_result", async (event, ctx) => {
    if (![...WRITERS, "bash"].includes(event.toolName)) return;
    const text = context(await ask("after", ctx, tool(event)));
    if (text) return { content: [...event.content, { type: "text", text }] };
  });

  pi.on("agent_end", async (event, ctx) => {
    if (event.messages.at(-1)?.stopReason !== "stop") return; // interrupted, or failed
    const { reason } = await ask("stop", ctx, { stop_hook_active: resumed });
    resumed = Boolean(reason);
    if (reason) pi.sendMessage(message(reason), { deliverAs: "followUp", triggerTurn: true });
  });

  pi.on("session_shutdown", async (_event, ctx) => {
    await ask("end", ctx);
  });
}
