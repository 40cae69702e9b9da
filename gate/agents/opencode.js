// Written by gate, which replaces it on install. `gate hook uninstall opencode` removes it.
import { spawn } from "node:child_process";

const GATE = ["gate"];
const AT_ONCE = ["session.created", "session.idle"];

function isWanted({ type, properties: { info, part } = {} }) {
  if (type === "session.updated") return Boolean(info?.revert);
  if (type === "message.updated") return info?.role === "assistant";
  if (type === "message.part.updated") return part?.state?.status === "error" || Boolean(part?.type === "text" && part.time?.end);
  return type === "session.error" || AT_ONCE.includes(type);
}

export const Gate = async ({ client, directory }) => {
  let waiting = [];
  let queue = Promise.resolve();
  let closing = false;
  let checking; // the call that ends a turn, which may be running the tests

  const call = (lines, session) =>
    new Promise((resolve) => {
      const child = spawn(GATE[0], [...GATE.slice(1), "hook", "opencode"], { cwd: directory, stdio: ["pipe", "pipe", "ignore"] });
      let out = "";
      checking = session ? { session, child } : undefined;
      child.stdout.on("data", (chunk) => (out += chunk));
      child.on("error", () => resolve(""));
      child.on("close", () => resolve(out));
      child.stdin.on("error", () => {});
      child.stdin.end(lines.join("\n"));
    });

  const act = ({ toasts = [], prompts = {} }) => {
    const toast = (message) => client.tui.showToast({ body: { title: "gate", message, variant: "warning", duration: 10000 } }).catch(() => {});
    toasts.forEach(toast);
    for (const [id, text] of Object.entries(prompts)) {
      if (closing) {
        console.error(text); // `opencode run` is leaving, and there is no agent to send it to
      } else {
        client.session.promptAsync({ path: { id }, body: { parts: [{ type: "text", text }] } }).catch(() => toast(text));
      }
    }
  };

  // Calls go to gate in order, in batches. Nothing that happens there may reach the agent.
  const flush = (stopped) => {
    const lines = waiting;
    waiting = [];
    queue = queue.then(async () => {
      const out = lines.length ? await call(lines, stopped) : "";
      checking = undefined;
      if (out.trim()) act(JSON.parse(out));
    }).catch(() => {});
    return queue;
  };

  const note = (entry) => {
    try {
      waiting.push(JSON.stringify(entry));
    } catch {}
  };

  return {
    event: async ({ event }) => {
      if (!isWanted(event)) return;
      note({ hook: "event", event });
      if (event.type === "session.idle") flush(event.properties.sessionID);
      else if (event.type === "session.created" || event.type === "session.updated") flush();
    },
    // These two are waited for: gate must see the files before the agent changes them.
    "chat.message": async (input, output) => {
      if (checking?.session === input.sessionID) checking.child.kill(); // the user has moved on; the next stop checks
      note({ hook: "chat.message", input, output });
      await flush();
    },
    "tool.execute.before": async (input, output) => {
      if (input.tool !== "bash") return;
      note({ hook: "tool.execute.before", input, output });
      await flush();
    },
    "tool.execute.after": async (input, output) => {
      note({ hook: "tool.execute.after", input, output });
      if (input.tool === "bash") flush();
    },
    "command.execute.before": async (input) => note({ hook: "command.execute.before", input }),
    dispose: async () => {
      closing = true;
      await flush();
    },
  };
};
