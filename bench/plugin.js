// Follows an installed plugin in one file. Each line of input names what to time, and the commands.
const echoSocket = net.connect(process.argv[2]).setEncoding("utf8").unref();
const echo = (event) =>
  new Promise((resolve) => {
    echoSocket.once("data", (line) => resolve(JSON.parse(line)));
    echoSocket.write(JSON.stringify(event) + "\n");
  });

for await (const line of (await import("node:readline")).createInterface(process.stdin)) {
  const [side, commands] = JSON.parse(line);
  const [call, cwd, replies] = [{ hookd, echo }[side], process.cwd(), []];
  const started = performance.now();
  for (const command of commands) {
    const event = { type: "tool_call", toolName: "bash", toolCallId: "c", input: { command } };
    replies.push(await call({ hook: "tool_call", event, session: { id: "s" } }, cwd));
  }
  console.log(JSON.stringify([(performance.now() - started) / 1000, replies]));
}
