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
  debate: 'Should we move a job queue from a JSON file to Postgres, now that two workers share it?',
};

const OPENINGS: Record<string, object> = {
  laptop: { answer: 'no', reason: 'A file needs no server, and is easy to back up.' },
  gpu: { answer: 'yes', reason: 'Two workers that read one file can both take the same job.' },
  mini: { answer: 'yes', reason: 'SKIP LOCKED gives each job to one worker, and a crash rolls it back.' },
};
const PERSUADED = {
  answer: 'yes',
  reason: 'A job that runs twice costs more than a server does.',
  changed: 'I had missed that two workers can take the same job.',
};
const REVIEW = {
  reasons: 'One side weighs upkeep, and the other correctness.',
  decision: 'continue',
  focus: 'Can a file keep two workers from taking the same job?',
};
const VERDICT = {
  reasons: 'Nobody showed how a file would keep two workers off one job, and row locks do.',
  answer: 'yes',
};

/** The laptop's agent starts out against, and is persuaded in the second round. */
function debateReply(prompt: string, { persona, earlier }: Stage): object | undefined {
  if (prompt.startsWith('You moderate')) return prompt.includes('The debate is over') ? VERDICT : REVIEW;
  return persona === 'laptop' && earlier.length > 0 ? PERSUADED : OPENINGS[persona];
}

/** What the demo's agents do for each of the demo's prompts. */
export async function perform(prompt: string, stage: Stage): Promise<void> {
  const { persona, earlier, say, tool } = stage;
  await say(`[scripted agent on ${persona}] `);
  if ((earlier[0] ?? prompt).includes(PROMPTS.debate)) return say(JSON.stringify(debateReply(prompt, stage)));
  if (prompt === PROMPTS.followUp) return say(`You asked: "${earlier.at(-1)}"`);
  if (prompt === PROMPTS.sql) return say('Read its plan, and index the columns that it filters on.');
  if (prompt === PROMPTS.command) {
    const allowed = await tool({ title: 'touch demo.txt', kind: 'execute', rawInput: { command: 'touch demo.txt' } });
    return say(allowed ? 'I was allowed to run it.' : 'I was not allowed to run it.');
  }
  return say('A test is flaky when its result depends on something that it does not control, such as time or order.');
}
