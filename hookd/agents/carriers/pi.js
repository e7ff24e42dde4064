// The carrier for pi.
export default function register(pi) {
  let promptContext;

  const tell = (ctx, text) => (ctx.hasUI ? ctx.ui.notify(text, "warning") : console.error(text));
  const note = (content) => ({ customType: "hookd", content, display: false });

  // What is left out of an event here holds the whole conversation.
  async function call({ context, preparation, branchEntries, entries, ...event }, ctx) {
    const { sessionManager: sessions, cwd } = ctx;
    const session = { id: sessions.getSessionId(), file: sessions.getSessionFile() };
    const last = context?.llmMessages?.at(-1);
    const reply = await hookd({ hook: event.type, event, session, last }, cwd);
    if (reply.message) tell(ctx, reply.message);
    return reply;
  }

  const obey = {
    input({ block, context }, event, ctx) {
      promptContext = context;
      if (!block) return undefined;
      tell(ctx, block);
      return { action: "handled" };
    },
    async tool_call({ block, ask, halt, input }, event, ctx) {
      if (block) return { block: true, reason: block, terminate: halt };
      if (ask && !(ctx.hasUI && (await ctx.ui.confirm("hookd", ask)))) {
        const way = "The person has not approved this. They can, with `hookd allow`.";
        return { block: true, reason: `${ask}\n${way}` };
      }
      if (input) rewriteInPlace(event.input, input);
      return undefined;
    },
    tool_result(reply, { content, structuredContent }) {
      if (reply.output) return { content: withReply(content, reply) };
      return reply.context && { content: withReply(content, reply), structuredContent };
    },
    agent_before_settle({ block }, { entries }) {
      const entry = { type: "custom_message", ...note(block), display: true };
      return block && { continue: true, entries: [...entries, entry] };
    },
  };

  for (const name of SETTINGS.events) {
    pi.on(name, async (event, ctx) => {
      const reply = await call(event, ctx);
      return obey[name]?.(reply, event, ctx);
    });
  }
  pi.on("before_agent_start", () => {
    const message = promptContext && note(promptContext);
    promptContext = undefined;
    return message && { message };
  });
}
