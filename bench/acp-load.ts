// Times any command that speaks ACP on stdio and has the load agent behind it. Every answer is checked.
import { type ConnectOptions, connect } from './acp-client.ts';
import { median, percentile, timed } from './statistics.ts';

export interface LoadFigures {
  turnP50Ms: number;
  turnP99Ms: number;
  updatesPerS: number;
  bigMessageMs: number;
  tasksPerS: number;
}

export interface LoadOptions extends ConnectOptions {
  /** Multiplies the number of turns, updates and tasks. */
  scale: number;
}

const WARM_UP_TURNS = 200;
const TURNS = 2000;
const UPDATES = 100_000;
const BIG_CHARACTERS = 8_000_000;
const TASKS = 2000;
const TASKS_AT_ONCE = 32;
/** A command that hangs is killed after this long, which fails the run. */
const TIME_LIMIT_MS = 300_000;

export async function measureLoad(argv: readonly string[], { scale, ...options }: LoadOptions): Promise<LoadFigures> {
  const agent = await connect(argv, { timeout: TIME_LIMIT_MS * Math.ceil(scale), ...options });
  const sized = (count: number) => Math.max(1, Math.round(count * scale));
  const ask = async (session: string, prompt: string, expected = prompt) => {
    const { text } = await agent.prompt(session, prompt);
    if (text !== expected) {
      throw new Error(`wrong answer to "${prompt}": ${text.length} of ${expected.length} characters`);
    }
  };

  try {
    const session = await agent.newSession();
    for (let i = 0; i < WARM_UP_TURNS; i++) await ask(session, `warm ${i}`);

    const turns: number[] = [];
    for (let i = 0; i < sized(TURNS); i++) turns.push(await timed(() => ask(session, `turn ${i}`)));

    const updates = sized(UPDATES);
    const streamed = Array.from({ length: updates }, (_, i) => `${i};`.padStart(48, '.')).join('');
    const streamMs = await timed(() => ask(session, `STREAM ${updates}`, streamed));
    const bigMessageMs = await timed(() => ask(session, `BIG ${BIG_CHARACTERS}`, 'x'.repeat(BIG_CHARACTERS)));

    const tasks = sized(TASKS);
    const canClose = agent.info.agentCapabilities?.sessionCapabilities?.close;
    let started = 0;
    const runTasks = async () => {
      while (started++ < tasks) {
        const sessionId = await agent.newSession();
        await ask(sessionId, `task ${sessionId}`);
        if (canClose) await agent.request('session/close', { sessionId });
      }
    };
    const tasksMs = await timed(() => Promise.all(Array.from({ length: TASKS_AT_ONCE }, runTasks)));

    return {
      turnP50Ms: median(turns),
      turnP99Ms: percentile(turns, 0.99),
      updatesPerS: (updates / streamMs) * 1000,
      bigMessageMs,
      tasksPerS: (tasks / tasksMs) * 1000,
    };
  } finally {
    await agent.close();
  }
}
