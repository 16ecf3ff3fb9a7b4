export interface Stage {
  /** The name of the node that the agent runs on. */
  persona: string;
  cwd: string;
  /** The session's earlier prompts. */
  earlier: string[];
  say(text: string): Promise<void>;
  /** Asks for permission, does the work if it is given, and returns whether it was. */
  tool(call: { title: string; kind: string; [more: string]: unknown }, work?: () => void): Promise<boolean>;
}

export const PROMPTS = {
  ask: 'In one sentence: what makes a test flaky?',
  sql: 'In one sentence: how do I speed up a slow database query?',
  followUp: 'What did I just ask you?',
  command: 'Run this shell command, then say how it went: touch demo.txt',
};

/** What the demo's agents do for each of the demo's prompts. */
export async function perform(prompt: string, { persona, earlier, say, tool }: Stage): Promise<void> {
  await say(`[scripted agent on ${persona}] `);
  if (prompt === PROMPTS.followUp) return say(`You asked: "${earlier.at(-1)}"`);
  if (prompt === PROMPTS.sql) return say('Read its plan, and index the columns that it filters on.');
  if (prompt === PROMPTS.command) {
    const allowed = await tool({ title: 'touch demo.txt', kind: 'execute', rawInput: { command: 'touch demo.txt' } });
    return say(allowed ? 'I was allowed to run it.' : 'I was not allowed to run it.');
  }
  return say('A test is flaky when its result depends on something that it does not control, such as time or order.');
}
