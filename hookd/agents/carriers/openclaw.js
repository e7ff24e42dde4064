// The carrier for OpenClaw.
const directories = new Map(); // By session, since the hook before a tool is not told.
const prompts = new Map(); // By run. One hook can add context to a prompt, a later one block it.

function register(api) {
  function directory(event, { sessionKey, agentId, workspaceDir }) {
    if (event.cwd) directories.set(sessionKey, event.cwd);
    else if (!directories.has(sessionKey) && (workspaceDir || agentId)) {
      const { entries, defaults } = api.config?.agents ?? {};
      const set = (entries?.[agentId]?.cwd ?? defaults?.cwd)?.replace(/^~/, process.env.HOME);
      const found = set ?? workspaceDir;
      if (!found) return api.runtime.agent.resolveAgentWorkspaceDir(api.config, agentId);
      directories.set(sessionKey, path.resolve(found));
    }
    return directories.get(sessionKey) ?? process.cwd();
  }

  // What is left out of an event here holds the whole conversation.
  async function call(hook, { messages, systemPrompt, ...event }, ctx = {}) {
    const reply = await hookd({ hook, event, ctx }, directory(event, ctx));
    if (reply.message) api.logger.warn(reply.message);
    if (hook === "session_end") directories.delete(ctx.sessionKey);
    return reply;
  }

  const obey = {
    before_prompt_build(reply, event, { runId }) {
      prompts.set(runId, reply);
      return reply.context && { prependContext: reply.context };
    },
    before_tool_call({ block, input }, { params }) {
      if (block) return { block: true, blockReason: block };
      // These are merged into the original, so an argument must be unset to be removed.
      const unset = Object.keys(params).map((key) => [key, undefined]);
      return input && { params: { ...Object.fromEntries(unset), ...input } };
    },
    before_agent_finalize: ({ block }) => block && { action: "revise", reason: block },
  };

  // Last of all plugins, since the last rewrite wins.
  const options = { timeoutMs: ANSWER_MS + 5_000, priority: -1000 };
  for (const name of SETTINGS.events.filter((name) => name !== "tool_result")) {
    const handle = async (event, ctx) => {
      const reply = await call(name, event, ctx);
      return obey[name]?.(reply, event, ctx);
    };
    api.on(name, handle, options);
  }
  const gate = async (event, ctx) => {
    const { block } = prompts.get(ctx.runId) ?? (await call("before_prompt_build", event, ctx));
    prompts.delete(ctx.runId);
    return block ? { outcome: "block", reason: block, message: block } : { outcome: "pass" };
  };
  api.on("before_agent_run", gate, options);
  api.registerAgentToolResultMiddleware(
    async (event, ctx) => {
      const reply = await call("tool_result", event, ctx);
      if (!reply.output && !reply.context) return undefined;
      return { result: { ...event.result, content: withReply(event.result.content, reply) } };
    },
    { runtimes: ["openclaw"] },
  );
}

export default { id: "hookd", register };
