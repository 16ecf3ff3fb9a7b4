// Usage: debater SCRIPT LOG. An ACP agent that plays any part in a debate from a script, and logs each prompt.
//
// The script is a JSON file with a list for each part ("A", "B", ..., "moderator", or "*" for any debater). A list
// has an entry for each round, and an entry may be a list of successive replies. The last of any list repeats.
// A reply is a text, or the fields of a JSON block with any of these:
//   prose   said before the block        until   a file to wait for first
//   exit    crash with this code         read    a file to cite, from the task's directory
//   write   a file to ask to write; if that is denied, the turn ends as Codex ends it
// It reports as input tokens the characters that a model would be sent: the whole session, at every turn.
import { appendFileSync, existsSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { LineChannel } from '../../src/acp/channel.ts';
import { RpcPeer } from '../../src/acp/rpc-peer.ts';
import { promptText, textChunk } from '../../src/acp/updates.ts';
import { poll } from '../../src/base/async.ts';
import { MESSAGE_LIMITS } from '../../src/base/limits.ts';

const [script, log] = process.argv.slice(2);
const sessions = new Map();
const nth = (list, n) => list[Math.min(n, list.length - 1)];

async function mayWrite(sessionId, path) {
  const { outcome } = await rpc.request('session/request_permission', {
    sessionId,
    toolCall: { toolCallId: 'write', kind: 'edit', title: 'Write a file', locations: [{ path }] },
    options: ['allow_once', 'reject_once'].map((kind) => ({ optionId: kind, name: kind, kind })),
  });
  return outcome.optionId === 'allow_once';
}

/** Returns nothing if the turn was cut short. */
async function perform(reply, session) {
  if (typeof reply === 'string') return reply;
  const { prose = '', until, exit, read, write, ...block } = reply;
  if (until) await poll(120_000, () => existsSync(until) || session.cancelled);
  if (exit) process.exit(exit);
  if (read) block.evidence = [readFileSync(join(session.cwd, read), 'utf8')];
  if (session.cancelled || (write && !(await mayWrite(session.id, join(session.cwd, write))))) return undefined;
  if (write) writeFileSync(join(session.cwd, write), '');
  return `${prose}\n\`\`\`json\n${JSON.stringify(block)}\n\`\`\``;
}

async function prompted(session, blocks) {
  const prompt = promptText(blocks);
  session.part ??= /You are debater (\w)/.exec(prompt)?.[1] ?? 'moderator';
  const round = Number(/Round (\d+) of/.exec(prompt)?.[1] ?? session.round ?? 1);
  Object.assign(session, { round, tries: round === session.round ? session.tries + 1 : 0, cancelled: false });
  const { id, part, cwd } = session;
  appendFileSync(log, `${JSON.stringify({ session: id, pid: process.pid, part, round, cwd, prompt })}\n`);

  const parts = JSON.parse(readFileSync(script, 'utf8'));
  const text = await perform(nth([nth(parts[part] ?? parts['*'], round - 1)].flat(), session.tries), session);
  if (text) rpc.notify('session/update', { sessionId: id, update: textChunk(text) });
  const inputTokens = session.chars + prompt.length;
  session.chars = inputTokens + (text?.length ?? 0);
  return { stopReason: text === undefined ? 'cancelled' : 'end_turn', usage: { inputTokens } };
}

const rpc = new RpcPeer(new LineChannel(process.stdin, process.stdout), MESSAGE_LIMITS, {
  request(method, { sessionId, cwd, prompt }) {
    if (method === 'initialize')
      return { protocolVersion: 1, agentCapabilities: { promptCapabilities: { image: true } } };
    if (method === 'session/prompt') return prompted(sessions.get(sessionId), prompt);
    const id = `${process.pid}-${sessions.size}`;
    sessions.set(id, { id, cwd, chars: 0 });
    return { sessionId: id };
  },
  notification(_, { sessionId }) {
    sessions.get(sessionId).cancelled = true;
  },
});
