// Usage: witness LEDGER NODE. An ACP agent that writes down what it really does, where no node can change it.
// A prompt is an order in JSON (see bench/faults/evidence.ts), or else a turn of a debate.
import { createHash, randomBytes } from 'node:crypto';
import { appendFileSync, writeFileSync } from 'node:fs';
import { basename, join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { chunkOf } from '../../bench/faults/evidence.ts';
import { LineChannel } from '../../src/acp/channel.ts';
import { RpcPeer } from '../../src/acp/rpc-peer.ts';
import { promptText, textChunk } from '../../src/acp/updates.ts';
import { MESSAGE_LIMITS } from '../../src/base/limits.ts';

const [ledger, node] = process.argv.slice(2);
const sessions = new Map();
const unique = () => randomBytes(5).toString('hex');
const note = (entry) => appendFileSync(ledger, `${JSON.stringify(entry)}\n`);

/** A debater's task has a directory of its own, and is never sent the same words twice. */
function debateOrder(prompt, cwd) {
  const digest = createHash('sha256').update(cwd).update(prompt).digest('hex');
  const answer = digest < '8' ? 'yes' : 'no';
  const block = { answer, reason: 'It is so.', changed: 'The evidence.', focus: 'The evidence.' };
  return { token: `${basename(cwd)}/${digest.slice(0, 12)}`, chunks: 3, pause: 50, block };
}

async function work(sessionId, prompt) {
  const session = Object.assign(sessions.get(sessionId), { cancelled: false });
  const { cwd } = session;
  const { token, chunks, pause, ask, write, block } = prompt[0] === '{' ? JSON.parse(prompt) : debateOrder(prompt, cwd);
  const say = (text) => rpc.notify('session/update', { sessionId, update: textChunk(text) });
  const run = unique();
  note({ run, token, node, cwd, chunks });
  if (write) writeFileSync(join(cwd, 'result'), run);
  if (ask) {
    const options = ['allow_once', 'reject_once'].map((kind) => ({ optionId: kind, name: kind, kind }));
    const toolCall = { toolCallId: run, kind: 'execute', title: 'Run a command' };
    await rpc.request('session/request_permission', { sessionId, toolCall, options });
  }
  for (let i = 1; i <= chunks && !session.cancelled; i++) {
    say(chunkOf(run, i));
    await sleep(pause);
  }
  if (session.cancelled) return { stopReason: 'cancelled' };
  if (block) say(`\n\`\`\`json\n${JSON.stringify(block)}\n\`\`\``);
  note({ run, finished: true });
  return { stopReason: 'end_turn' };
}

const rpc = new RpcPeer(new LineChannel(process.stdin, process.stdout), MESSAGE_LIMITS, {
  request(method, { sessionId = unique(), cwd, prompt }) {
    const agentCapabilities = { loadSession: true, sessionCapabilities: { close: {} } };
    if (method === 'initialize') return { protocolVersion: 1, agentCapabilities };
    if (method === 'session/prompt') return work(sessionId, promptText(prompt));
    if (method === 'session/close') sessions.delete(sessionId);
    else sessions.set(sessionId, { cwd });
    return { sessionId };
  },
  notification: (_, { sessionId }) => void Object.assign(sessions.get(sessionId) ?? {}, { cancelled: true }),
});

// It outlives its node, as a careless agent would, so that only the node's own cleaning can end it.
process.stdout.on('error', () => {});
setTimeout(() => process.exit(0), 3_600_000);
