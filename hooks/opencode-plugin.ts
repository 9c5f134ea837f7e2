// Written by `git sem install opencode`. Do not edit; `git sem uninstall opencode` takes it out.
import { spawn } from "node:child_process";

const TOOLS = ["write", "edit", "apply_patch", "bash"];
const SECONDS = { before: 10, stop: 1860 };

// Never rejects: OpenCode fails the tool when a hook throws.
function ask(event, cwd, fields = {}) {
  return new Promise((resolve) => {
    const child = spawn("gitsem-hook", ["opencode", event], {
      cwd,
      stdio: ["pipe", "pipe", "ignore"],
    });
    const timer = setTimeout(() => child.kill(), (SECONDS[event] ?? 30) * 1000);
    let output = "";
    const finish = () => {
      clearTimeout(timer);
      resolve(output);
    };
    child.on("error", finish); // gitsem is not installed
    child.on("close", finish);
    child.stdout.on("data", (chunk) => (output += chunk));
    child.stdin.on("error", () => {});
    child.stdin.end(JSON.stringify({ cwd, ...fields }));
  })
    .then((output) => JSON.parse(output))
    .catch(() => ({}));
}

// A tool call, with its arguments under the names that Claude Code gives them.
const call = (tool, args) => ({
  tool_name: tool,
  tool_input: {
    file_path: args.filePath,
    content: args.content,
    old_string: args.oldString,
    new_string: args.newString,
    command: args.command ?? args.patchText,
    workdir: args.workdir,
  },
});
const context = (answer) => answer.hookSpecificOutput?.additionalContext;

export const Gitsem = async ({ client, directory }) => {
  const started = new Set(); // each of these holds ids of sessions
  const subagents = new Set();
  const resumed = new Set();
  const lastReply = new Map();
  let stopping = Promise.resolve();
  let onQuestion = () => {};

  async function stop(id) {
    const reply = lastReply.get(id);
    lastReply.delete(id);
    if (subagents.has(id) || reply?.finish !== "stop" || reply.error) return;
    const { reason } = await ask("stop", directory, { stop_hook_active: resumed.delete(id) });
    if (!reason) return;
    resumed.add(id);
    const model = { providerID: reply.providerID, modelID: reply.modelID };
    const parts = [{ type: "text", text: reason }];
    await client.session.prompt({ path: { id }, body: { agent: reply.agent, model, parts } });
  }

  return {
    async config(config) {
      config.mcp ??= {};
      config.mcp.gitsem ??= { type: "local", command: ["git", "sem", "mcp"] };
    },

    async "chat.message"({ sessionID }, { parts }) {
      const part = parts.findLast((part) => part.type === "text");
      if (!part || subagents.has(sessionID)) return;
      const news = context(await ask(started.has(sessionID) ? "prompt" : "start", directory));
      started.add(sessionID);
      if (news) parts.push({ ...part, id: `${part.id}g`, text: news, synthetic: true });
    },

    async "tool.execute.before"({ tool }, { args }) {
      if (!TOOLS.includes(tool)) return;
      const answer = await ask("before", directory, call(tool, args));
      const reason = answer.hookSpecificOutput?.permissionDecisionReason;
      if (reason) throw new Error(reason);
    },

    async "tool.execute.after"({ tool, args }, result) {
      if (!TOOLS.includes(tool) || !result) return;
      const news = context(await ask("after", directory, call(tool, args ?? {})));
      if (news) result.output += `\n\n${news}`;
    },

    async event({ event: { type, properties } }) {
      const info = properties?.info;
      if (type === "session.created" && info.parentID) subagents.add(info.id);
      if (type === "message.updated" && info.role === "assistant") {
        lastReply.set(info.sessionID, info);
      }
      if (type === "permission.asked" || type === "question.asked") onQuestion();
      if (type === "session.idle") {
        stopping = Promise.allSettled([stopping, stop(properties.sessionID)]);
      }
    },

    // `opencode run` leaves as soon as its session is idle, but waits for this. So a resumed turn
    // can run to its end, unless it asks a question: nobody is left to answer.
    async dispose() {
      let isAsking = false;
      const question = new Promise((resolve) => (onQuestion = resolve));
      question.then(() => (isAsking = true));
      for (let awaited; awaited !== stopping && !isAsking; ) {
        awaited = stopping;
        await Promise.race([awaited, question]);
      }
      if (started.size) await ask("end", directory);
    },
  };
};
