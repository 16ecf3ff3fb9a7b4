// A stdio ACP v1 agent that costs almost nothing, so that a benchmark times what is in front of it.
// The prompt's last line steers it:
//   STREAM n   n message chunks, "0;" "1;" ... each padded to 48 characters
//   BIG n      one chunk of n characters
//   SLEEP ms   answers "slept" after ms, or stops when cancelled
//   otherwise  answers with the prompt's text
import { once } from 'node:events';
import type { InitializeResponse, PromptResponse, StopReason } from '@agentclientprotocol/sdk';
import { eachLine } from '../../bench/lines.ts';

/** The fields that any method reads. Nothing is validated, since that would cost time. */
interface Params {
  sessionId: string;
  prompt: { text?: string }[];
}

const CHUNKS_PER_WRITE = 64;

const sleeping = new Map<string, () => void>();
let sessions = 0;

const line = (message: object) => `${JSON.stringify({ jsonrpc: '2.0', ...message })}\n`;
const send = (message: object) => process.stdout.write(line(message));
const chunk = (sessionId: string, text: string) => ({
  method: 'session/update',
  params: { sessionId, update: { sessionUpdate: 'agent_message_chunk', content: { type: 'text', text } } },
});

async function stream(sessionId: string, count: number): Promise<void> {
  for (let i = 0; i < count; ) {
    let batch = '';
    for (const end = Math.min(count, i + CHUNKS_PER_WRITE); i < end; i++) {
      batch += line(chunk(sessionId, `${i};`.padStart(48, '.')));
    }
    if (!process.stdout.write(batch)) await once(process.stdout, 'drain');
  }
}

function sleep(sessionId: string, ms: number): Promise<StopReason> {
  return new Promise<StopReason>((resolve) => {
    const timer = setTimeout(() => resolve('end_turn'), ms);
    sleeping.set(sessionId, () => {
      clearTimeout(timer);
      resolve('cancelled');
    });
  }).finally(() => sleeping.delete(sessionId));
}

async function prompt({ sessionId, prompt: blocks }: Params): Promise<PromptResponse> {
  const text = blocks.map((block) => block.text ?? '').join('');
  const [, verb, amount] = /(?:^|\n)(STREAM|BIG|SLEEP) (\d+)\s*$/.exec(text) ?? [];
  if (verb === 'STREAM') await stream(sessionId, Number(amount));
  else if (verb === 'BIG') send(chunk(sessionId, 'x'.repeat(Number(amount))));
  else if (verb === 'SLEEP') {
    if ((await sleep(sessionId, Number(amount))) === 'cancelled') return { stopReason: 'cancelled' };
    send(chunk(sessionId, 'slept'));
  } else send(chunk(sessionId, text));
  return { stopReason: 'end_turn' };
}

const methods: Record<string, (params: Params) => unknown> = {
  initialize: (): InitializeResponse => ({
    protocolVersion: 1,
    agentInfo: { name: 'load-agent', version: '1.0.0' },
    agentCapabilities: { sessionCapabilities: { close: {} } },
    authMethods: [],
  }),
  'session/new': () => ({ sessionId: `s${++sessions}` }),
  'session/close': () => ({}),
  'session/prompt': prompt,
};

eachLine(process.stdin, async (text) => {
  const { id, method, params }: { id?: number | string; method?: string; params: Params } = JSON.parse(text);
  if (method === 'session/cancel') sleeping.get(params.sessionId)?.();
  if (id === undefined || method === undefined) return;
  const handle = methods[method];
  if (handle) send({ id, result: await handle(params) });
  else send({ id, error: { code: -32601, message: `Method not found: ${method}` } });
}).on('end', () => process.exit(0));
