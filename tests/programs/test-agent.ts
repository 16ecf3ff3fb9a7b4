// An ACP agent that does, and gets wrong, exactly what a test tells it to. A prompt that is a JSON
// array is a list of steps; any other is echoed. Flags set how it starts and what it offers.
import { execSync, spawn } from 'node:child_process';
import { once } from 'node:events';
import { appendFileSync, existsSync, mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { dirname, join, resolve } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { parseArgs } from 'node:util';
import { eachLine } from '../../bench/lines.ts';

const { values: flags } = parseArgs({
  options: {
    start: { type: 'string' }, // exit, silent, slow, noisy, early, logged-out
    store: { type: 'string' }, // a folder for sessions, which makes them loadable
    load: { type: 'string' }, // refuse
    audit: { type: 'string' }, // a file that gets every message received, with this pid
    script: { type: 'string' }, // a file of steps to follow in place of any prompt, if it exists
  },
});

const STANDARD_OPTIONS = ['allow_always', 'reject_once', 'allow_once'].map((kind) => ({
  optionId: `id-${kind}`,
  name: kind,
  kind,
}));
const STUBBORN = 'process.on("SIGTERM", () => {}); console.log("ready"); setTimeout(() => {}, 120000)';
const sessions = new Map();
const answers = new Map();
let lastId = 0;

const send = (message) => process.stdout.write(`${JSON.stringify({ jsonrpc: '2.0', ...message })}\n`);
const update = (sessionId, sent) => send({ method: 'session/update', params: { sessionId, update: sent } });
const say = ({ id }, text) => update(id, { sessionUpdate: 'agent_message_chunk', content: { type: 'text', text } });
const request = (method, params) =>
  new Promise((answer) => {
    answers.set(++lastId, answer);
    send({ id: lastId, method, params });
  });

const steps = {
  say: (text, session) => say(session, text),
  big: (size, session) => say(session, 'x'.repeat(size)),
  update: (sent, session) => update(session.id, sent),
  notify: (message) => send(message),
  raw: (text) => process.stdout.write(text),
  stderr: (text) => process.stderr.write(text),
  sleep: (ms, session) => sleep(ms, undefined, { signal: session.cancel.signal }),
  async until(path, session) {
    while (!existsSync(path)) await steps.sleep(10, session);
  },
  hang: () => sleep(120_000),
  exit: (code) => process.exit(code),
  fail: (error) => Promise.reject(error),
  mark: (path) => appendFileSync(path, `${process.pid}\n`),
  tell: (what, session) => say(session, JSON.stringify({ ...session, pid: process.pid, env: process.env }[what])),
  sh: (command, session) => say(session, execSync(command, { cwd: session.cwd, encoding: 'utf8' })),
  write([path, text], { cwd }) {
    mkdirSync(dirname(resolve(cwd, path)), { recursive: true });
    writeFileSync(resolve(cwd, path), text);
  },
  async count({ to, pause = 0, pad = 0 }, session) {
    for (let i = 1; i <= to; i++) {
      if (!say(session, `${i};`.padStart(pad, '.'))) await once(process.stdout, 'drain');
      if (pause) await steps.sleep(pause, session);
    }
  },
  async ask(
    { kind = 'execute', title = `${kind} something`, path, options = STANDARD_OPTIONS, quiet, ...rest },
    session,
  ) {
    const locations = path && [{ path: resolve(session.cwd, path) }];
    const toolCall = { toolCallId: `call-${lastId}`, kind, title, locations, ...rest };
    const { result } = await request('session/request_permission', { sessionId: session.id, toolCall, options });
    if (!quiet) say(session, `[${result.outcome.optionId ?? result.outcome.outcome}]`);
  },
  call: async (method, session) => say(session, `[${(await request(method, {})).error?.code}]`),
  /** Calls a tool of the session's first MCP server, and says its text. "$ID" is the task of the call before. */
  async tool([name, args], session) {
    const [{ command, args: argv, env }] = session.mcpServers;
    const server = spawn(command, argv, { env: Object.fromEntries(env.map((one) => [one.name, one.value])) });
    const clientInfo = { name: 'test', version: '1' };
    const messages = [
      { id: 1, method: 'initialize', params: { protocolVersion: '2025-06-18', capabilities: {}, clientInfo } },
      { method: 'notifications/initialized' },
      {
        id: 2,
        method: 'tools/call',
        params: { name, arguments: args.id === '$ID' ? { ...args, id: session.task } : args },
      },
    ];
    for (const message of messages) server.stdin.write(`${JSON.stringify({ jsonrpc: '2.0', ...message })}\n`);
    const { result } = await new Promise((answer) =>
      eachLine(server.stdout, (line) => JSON.parse(line).id === 2 && answer(JSON.parse(line))),
    );
    server.stdin.end();
    session.task = result.structuredContent?.id ?? session.task;
    say(session, result.content[0].text);
  },
  async stubborn(pidFile) {
    const child = spawn(process.execPath, ['-e', STUBBORN], { detached: true, stdio: ['ignore', 'pipe', 'ignore'] });
    await once(child.stdout, 'data');
    writeFileSync(pidFile, String(child.pid));
  },
};

function open(id, cwd, history = [], mcpServers = []) {
  sessions.set(id, { id, cwd, history, mcpServers, mode: 'auto', model: 'small' });
  const choices = (...values) => values.map((value) => ({ id: value, value, name: value }));
  return {
    sessionId: id,
    modes: { currentModeId: 'auto', availableModes: choices('auto', 'ask', 'plan', 'bypass') },
    configOptions: [
      {
        id: 'm',
        name: 'Model',
        category: 'model',
        type: 'select',
        currentValue: 'small',
        options: choices('small', 'large'),
      },
    ],
  };
}

const methods = {
  async initialize() {
    if (flags.start === 'silent') await sleep(120_000);
    if (flags.start === 'slow') await sleep(1200);
    const agentCapabilities = {
      loadSession: Boolean(flags.store),
      promptCapabilities: { image: true },
      mcpCapabilities: { http: true },
    };
    return { protocolVersion: 1, agentCapabilities, authMethods: [{ id: 'login', name: 'Log in' }] };
  },
  'session/new'({ cwd, mcpServers }) {
    if (flags.start === 'logged-out') throw { code: -32000, message: 'Authentication required' };
    const id = `s-${process.pid}-${sessions.size}`;
    if (flags.start === 'early') update(id, { sessionUpdate: 'available_commands_update', availableCommands: [] });
    return open(id, cwd, [], mcpServers);
  },
  'session/load'({ sessionId, cwd, mcpServers }) {
    if (flags.load === 'refuse') throw { code: -32002, message: 'No such session' };
    const answer = open(sessionId, cwd, JSON.parse(readFileSync(join(flags.store, sessionId), 'utf8')), mcpServers);
    say(sessions.get(sessionId), 'replayed history');
    return answer;
  },
  'session/set_mode': ({ sessionId, modeId }) => void Object.assign(sessions.get(sessionId), { mode: modeId }),
  'session/set_config_option': ({ sessionId, value }) => void Object.assign(sessions.get(sessionId), { model: value }),
  async 'session/prompt'({ sessionId, prompt }) {
    const session = sessions.get(sessionId);
    if (session.cancel) throw { code: -32603, message: 'A second prompt came during a turn' };
    const given = prompt.map((block) => block.text ?? `<${block.type}>`).join('');
    const text = flags.script && existsSync(flags.script) ? readFileSync(flags.script, 'utf8') : given;
    session.history.push(given);
    if (flags.store) steps.write([join(flags.store, sessionId), JSON.stringify(session.history)], session);
    session.cancel = new AbortController();
    try {
      for (const step of /^\[[{\]]/.test(text) ? JSON.parse(text) : [{ say: text }]) {
        if (step.end) return step.end;
        for (const [name, value] of Object.entries(step)) await steps[name](value, session);
      }
    } catch (error) {
      if (!session.cancel.signal.aborted) throw error;
    } finally {
      session.cancelled = session.cancel.signal.aborted;
      session.cancel = undefined;
    }
    return { stopReason: session.cancelled ? 'cancelled' : 'end_turn' };
  },
};

if (flags.audit) appendFileSync(flags.audit, `${JSON.stringify({ pid: process.pid, method: 'started' })}\n`);
if (flags.start === 'exit') {
  console.error(`cannot read its settings ${process.env.API_KEY ?? ''}`);
  process.exit(3);
}
if (flags.start === 'noisy') {
  process.stdout.write('Welcome to the agent!\n\nnull\n');
  process.stderr.write(`${'grumble '.repeat(131_072)}\n`);
}

eachLine(process.stdin, async (line) => {
  const message = JSON.parse(line);
  const { id, method, params } = message;
  if (flags.audit) appendFileSync(flags.audit, `${JSON.stringify({ pid: process.pid, ...message })}\n`);
  if (method === undefined) return answers.get(id)?.(message);
  if (method === 'session/cancel') sessions.get(params.sessionId)?.cancel?.abort();
  if (id === undefined) return;
  try {
    if (!methods[method]) throw { code: -32601, message: 'Method not found' };
    send({ id, result: (await methods[method](params)) ?? {} });
  } catch ({ code, message: text, data }) {
    send({ id, error: { code: Number.isInteger(code) ? code : -32603, message: text, data } });
  }
}).on('end', () => process.exit(0));
