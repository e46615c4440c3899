// Written by `omc setup`. It only carries events to omc, and omc's answers back.
import { spawn } from "node:child_process";
import { readFileSync } from "node:fs";

const FOLDER = __FOLDER__;

export const OhMyCrew = async ({ client, directory }) => {
  if (process.env.OMC_ROLE || (process.env.OMC_OFF || "0") !== "0") return {};
  const installed = JSON.parse(readFileSync(`${FOLDER}/opencode.json`, "utf8"));
  const [program, ...args] = installed.hook;
  const lastPrompt = new Map();

  const ask = (hook_event_name, session_id, fields = {}) =>
    new Promise((resolve) => {
      const child = spawn(program, args, { cwd: directory, stdio: ["pipe", "pipe", "ignore"] });
      let output = "";
      child.stdout.on("data", (data) => (output += data));
      child.on("error", () => resolve({}));
      child.on("close", (code) => resolve(code === 0 && output ? JSON.parse(output) : {}));
      child.stdin.on("error", () => {});
      child.stdin.end(JSON.stringify({ hook_event_name, session_id, cwd: directory, ...fields }));
    }).then((answer) => {
      const message = answer.systemMessage;
      if (message) client.tui.showToast({ body: { message, variant: "info", duration: 15000 } }).catch(() => {});
      return answer;
    });
  const textOf = (parts) => parts.filter((part) => part.type === "text" && !part.synthetic);

  return {
    config: async (config) => {
      for (const key of ["agent", "command", "mcp"]) config[key] = { ...installed[key], ...config[key] };
    },
    "chat.message": async ({ sessionID, agent, model }, { parts }) => {
      const [part] = textOf(parts);
      if (!part || (await client.session.get({ path: { id: sessionID } })).data?.parentID) return;
      lastPrompt.set(sessionID, { agent, model });
      const answer = await ask("UserPromptSubmit", sessionID, { prompt: part.text });
      const context = answer.hookSpecificOutput?.additionalContext;
      if (answer.decision === "block") part.text = `Pass this on to the user, and do nothing else: ${answer.reason}`;
      else if (context) parts.push({ ...part, id: `${part.id}0`, text: context, synthetic: true });
    },
    event: async ({ event: { type, properties } }) => {
      const id = properties?.sessionID;
      if (!lastPrompt.has(id) || type !== "session.idle") return;
      const last = (await client.session.messages({ path: { id }, query: { limit: 1 } })).data?.at(-1);
      const error = last?.info.error;
      if (error) return ask(error.name === "MessageAbortedError" ? "Interrupt" : "StopFailure", id, { error: error.name });
      const last_assistant_message = textOf(last?.parts ?? []).map((part) => part.text).join("\n");
      const answer = await ask("Stop", id, { last_assistant_message });
      if (answer.decision !== "block") return;
      const body = { ...lastPrompt.get(id), parts: [{ type: "text", text: answer.reason }] };
      await client.session.promptAsync({ path: { id }, body });
    },
  };
};
