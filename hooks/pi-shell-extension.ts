// Written by `git sem install pi`. Do not edit; `git sem uninstall pi` takes it out.
// It guards shell commands; gitsem.ts beside it does the rest.
import { execFile } from "node:child_process";

// Never rejects: pi blocks the tool when a handler throws.
function ask(cwd, tool_input) {
  return new Promise((resolve) => {
    const options = { cwd, timeout: 10_000 };
    const child = execFile("gitsem-hook", ["pi", "before"], options, (_, out) => resolve(out));
    child.stdin.on("error", () => {});
    child.stdin.end(JSON.stringify({ cwd, tool_name: "bash", tool_input }));
  })
    .then((output) => JSON.parse(output).hookSpecificOutput ?? {})
    .catch(() => ({}));
}

export default function (pi) {
  pi.on("tool_call", async (event, ctx) => {
    if (event.toolName !== "bash") return;
    const { permissionDecisionReason: reason, additionalContext } = await ask(ctx.cwd, event.input);
    if (reason) return { block: true, reason };
    if (!additionalContext) return;
    const message = { customType: "gitsem", content: additionalContext, display: true };
    pi.sendMessage(message, { deliverAs: "steer" });
  });
}
