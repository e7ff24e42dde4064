// The client that the JavaScript plugins share. `hookd install` puts SETTINGS before it, and one
// agent's carrier after it. It speaks as hookd-relay does, and leaves to that program whatever is
// unusual: starting the daemon, and saying why there is none.
import { execFile } from "node:child_process";
import { randomUUID } from "node:crypto";
import fs from "node:fs";
import net from "node:net";
import path from "node:path";

const ANSWER_MS = 595_000;
const QUIET_MS = 2_000;
const PING_MS = 5_000;
const ENV_MS = 1_000;

const base64 = (text) => Buffer.from(text).toString("base64");
const unbase64 = (text) => Buffer.from(text, "base64").toString();

let connection;
let lastId = 0;

function socketPath() {
  const runtime = process.env.XDG_RUNTIME_DIR || `/run/user/${process.geteuid()}`;
  const usual = fs.existsSync(runtime) ? `${runtime}/hookd` : `/tmp/hookd-${process.geteuid()}`;
  return process.env.HOOKD_SOCKET || `${usual}/hookd.sock`;
}

// Node cannot ask who is at the other end, so the socket must be the user's, in a directory where
// nobody else can swap it.
function isOurs(socket) {
  const [file, folder] = [socket, path.dirname(socket)].map((name) =>
    fs.lstatSync(name, { throwIfNoEntry: false }),
  );
  const uid = process.geteuid();
  return file?.isSocket() && file.uid === uid && folder.uid === uid && !(folder.mode & 0o022);
}

function connect() {
  const address = socketPath();
  if (!isOurs(address)) return undefined;
  const socket = net.connect(address).setEncoding("utf8");
  const waiting = new Map();
  const made = { socket, waiting, envKey: randomUUID(), envUntil: 0 };
  const settle = (id, reply) => {
    waiting.get(id)?.resolve(reply);
    waiting.delete(id);
    if (!waiting.size) socket.unref(); // Only a call keeps the agent from exiting.
  };

  const watchdog = setInterval(async () => {
    const slow = [...waiting].filter(([, { since }]) => Date.now() - since > QUIET_MS);
    const frozen = slow.length && (await isFrozen(address));
    for (const [id, { since }] of slow) {
      if (frozen || Date.now() - since > ANSWER_MS) settle(id, { isLost: true });
    }
  }, QUIET_MS).unref();

  let unread = "";
  socket.on("data", (text) => {
    const lines = text.split("\n");
    lines[0] = unread + lines[0];
    unread = lines.pop();
    try {
      for (const reply of lines.map((line) => JSON.parse(line))) settle(reply.id, reply);
    } catch {
      socket.destroy();
    }
  });
  socket.on("error", () => {}); // "close" follows.
  socket.on("close", () => {
    clearInterval(watchdog);
    if (connection === made) connection = undefined;
    for (const id of waiting.keys()) settle(id, undefined);
  });
  return made;
}

// A daemon that is stopping has given up its socket and still answers, so only silence counts.
function isFrozen(address) {
  return new Promise((resolve) => {
    const probe = net.connect(address);
    const end = (frozen) => {
      probe.destroy();
      resolve(frozen);
    };
    probe.setTimeout(PING_MS, () => end(true)).unref();
    for (const event of ["data", "error", "close"]) probe.on(event, () => end(false));
    probe.write('{"jsonrpc":"2.0","id":0,"method":"ping"}\n');
  });
}

// Resolves to the daemon's reply, or to undefined if the connection ends without one.
function exchange(to, event, cwd) {
  const [id, since] = [++lastId, Date.now()];
  let params = `"agent":"${SETTINGS.agent}","cwd":"${base64(cwd)}","stdin":"${base64(event)}"`;
  params += `,"env_key":"${to.envKey}"`;
  if (since > to.envUntil) {
    // The environment costs more than the rest of a call, so the daemon keeps it meanwhile.
    const pairs = Object.entries(process.env).map(([name, value]) => `${name}=${value}\0`);
    params += `,"env":"${base64(pairs.join(""))}"`;
    to.envUntil = since + ENV_MS;
  }
  return new Promise((resolve) => {
    to.waiting.set(id, { resolve, since });
    to.socket.ref().write(`{"jsonrpc":"2.0","id":${id},"method":"relay","params":{${params}}}\n`);
  });
}

function throughRelay(event, cwd) {
  return new Promise((resolve, reject) => {
    const options = { cwd: fs.existsSync(cwd) ? cwd : "/", env: process.env, maxBuffer: Infinity };
    const relay = execFile(SETTINGS.relay, [SETTINGS.agent], options, (error, stdout, stderr) => {
      if (error) reject(new Error(stderr?.replace(/\n.*\n?$/, "") || error.message));
      else resolve(stdout);
    });
    relay.stdin?.on("error", () => {}).end(event);
  });
}

async function send(event, cwd) {
  const reply = (connection ??= connect()) && (await exchange(connection, event, cwd));
  if (reply?.isLost) throw new Error("the daemon gives no answer; `hookd stop` ends it");
  if (!Number.isInteger(reply?.result?.exit)) return throughRelay(event, cwd);
  if (reply.result.exit) throw new Error(unbase64(reply.result.stderr));
  return reply.result.stdout && unbase64(reply.result.stdout);
}

// Hands `event` to hookd, and never throws. The reply may have `block`, `ask`, `halt`, `input`,
// `output`, `context` and `message`.
async function hookd(event, cwd) {
  try {
    const reply = await send(JSON.stringify(event), cwd);
    return reply ? JSON.parse(reply) : {};
  } catch (error) {
    const blocks = SETTINGS.failClosed && event.hook === SETTINGS.beforeTool;
    const effect = blocks ? "This is denied, since no guard could judge it." : "No guard ran.";
    const text = `${error.message}\n${effect} Run \`hookd doctor\`.`;
    return { [blocks ? "block" : "message"]: text.startsWith("hookd") ? text : `hookd: ${text}` };
  }
}

// The agents keep their own reference to a tool's arguments, and ignore a new object.
function rewriteInPlace(target, source) {
  for (const key of Object.keys(target)) delete target[key];
  Object.assign(target, source);
}

// Returns a tool result's list of parts, with the reply's output and context.
function withReply(content, { output, context }) {
  const part = (text) => ({ type: "text", text });
  return [...(output ? [part(output)] : content), ...(context ? [part(context)] : [])];
}
