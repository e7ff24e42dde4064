// The carrier for OpenCode and Kilo.
async function server({ client, directory }) {
  const sessions = new Map(); // By id: its parent, its start, its last text, whether it failed.
  const running = new Set();
  const unfinished = new Set();

  const session = (id) => sessions.get(id) ?? sessions.set(id, {}).get(id);
  const tell = (message) => client.tui.showToast({ body: { message, variant: "warning" } });

  async function call(hook, input, output) {
    const { parent, started } = session(input.sessionID);
    await started;
    const reply = await hookd({ hook, parent, input, output }, directory);
    if (reply.message) tell(reply.message).catch(() => {});
    return reply;
  }

  async function onEvent({ type, properties }) {
    const { sessionID: id, info, part } = properties ?? {};
    if (type === "session.created") {
      session(id).parent = session(info.parentID).parent ?? info.parentID;
      await (session(id).started = call(type, properties));
    } else if (type === "session.idle") {
      if (session(id).failed) return; // Also after the person has interrupted it.
      const { block } = await call(type, properties, { text: session(id).text });
      const parts = [{ type: "text", text: block }];
      if (block && !session(id).parent) {
        await client.session.promptAsync({ path: { id }, body: { ...session(id).setup, parts } });
      }
    } else if (type === "message.part.updated") {
      // A tool that throws has no "tool.execute.after".
      if (part.state?.status === "error" && running.delete(part.callID)) await call(type, properties);
    } else if (SETTINGS.events.includes(type)) {
      if (type === "session.error") session(id).failed = true;
      await call(type, properties);
    }
  }

  return {
    async "chat.message"(input, { message, parts }) {
      const setup = { agent: message.agent, model: message.model };
      Object.assign(session(input.sessionID), { setup, failed: false, text: undefined });
      const texts = parts.filter(({ type }) => type === "text");
      const { block, context } = await call("chat.message", input, { message, parts: texts });
      if (block) {
        await tell(block).catch(() => {});
        throw new Error(block);
      }
      // Parts are ordered by id.
      const ids = { id: `${parts.at(-1)?.id ?? "prt_"}z`, messageID: message.id };
      const part = { ...ids, sessionID: input.sessionID, type: "text", synthetic: true };
      if (context) parts.push({ ...part, text: context });
    },
    async "tool.execute.before"(input, output) {
      const reply = await call("tool.execute.before", input, output);
      if (reply.block) throw new Error(reply.block);
      if (reply.input) rewriteInPlace(output.args, reply.input);
      running.add(input.callID);
    },
    async "tool.execute.after"(input, output) {
      running.delete(input.callID);
      const reply = await call("tool.execute.after", input, { ...output, attachments: undefined });
      if (!reply.output && !reply.context) return;
      if (output.content) output.content = withReply(output.content, reply); // An MCP tool's.
      else output.output = [reply.output ?? output.output, reply.context].filter(Boolean).join("\n\n");
    },
    async "experimental.text.complete"({ sessionID }, { text }) {
      session(sessionID).text = text;
    },
    async "experimental.session.compacting"(input) {
      await call("experimental.session.compacting", input);
    },
    event({ event }) {
      // The agent does not wait for these, so `dispose` does.
      const done = onEvent(event).catch(() => {});
      unfinished.add(done);
      done.then(() => unfinished.delete(done));
    },
    async dispose() {
      await Promise.all(unfinished);
      const open = [...sessions].filter(([id, { parent, setup }]) => id && setup && !parent);
      await Promise.all(open.map(([sessionID]) => call("dispose", { sessionID })));
    },
  };
}

export default { id: "hookd", server };
