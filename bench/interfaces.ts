// What a delegation costs through each interface, and how soon the MCP server is ready.
import assert from 'node:assert/strict';
import { mcpClient } from '../tests/support/mcp-client.ts';
import { onStop, program, startMesh, stopAll } from '../tests/support/nodes.ts';
import { connect } from './acp-client.ts';
import { median, timed } from './statistics.ts';
import type { Row } from './table.ts';

const STARTS = 7;

async function measure(scale: number): Promise<Row[]> {
  const load = { command: [process.execPath, program('load-agent')], reuse: true };
  const { laptop } = await startMesh({ laptop: {}, worker: { agents: { load } } });
  const { cwd } = laptop;
  const [acp, mcp, api] = await Promise.all([
    connect(laptop.argv('acp', '--to', 'worker'), { cwd, env: laptop.env }),
    mcpClient(laptop),
    laptop.api(),
  ]);
  onStop(acp.close);
  const ways: Record<string, (prompt: string) => Promise<unknown>> = {
    ACP: async (prompt) => (await acp.prompt(await acp.newSession(), prompt)).text,
    MCP: async (prompt) =>
      (await mcp.call('delegate_to_acp_agent', { target: 'worker', prompt })).said.split('\n\n[Task')[0],
    'the library': async (prompt) => (await api.wait(await api.delegate({ to: 'worker', prompt, cwd }))).text,
  };

  const rows: Row[] = [];
  for (const [size, prompt, runs] of [
    ['small', 'hello', 500],
    ['10 KB', 'word '.repeat(2000), 200],
  ] as const) {
    const times = Object.fromEntries(Object.keys(ways).map((name): [string, number[]] => [name, []]));
    for (let run = 0; run < runs * scale; run++)
      for (const [name, way] of Object.entries(ways))
        times[name]?.push(await timed(async () => assert.equal(await way(prompt), prompt)));
    const { ACP = [], ...others } = times;
    rows.push({ work: `A ${size} delegation through ACP, ms`, ours: median(ACP) });
    for (const [name, own] of Object.entries(others))
      rows.push({
        work: `  more through ${name}, ms`,
        ours: median(own) - median(ACP),
        target: { of: 'figure', bound: 'at most', must: 2 },
      });
  }

  const starts: number[] = [];
  for (let run = 0; run < STARTS; run++)
    starts.push(await timed(async () => (await mcpClient(laptop)).client.listTools()));
  return [
    ...rows,
    {
      work: '`acpmesh mcp` from start to its list of tools, ms',
      ours: median(starts),
      target: { of: 'figure', bound: 'at most', must: 300 },
    },
  ];
}

export const interfaces = ({ scale }: { scale: number }): Promise<Row[]> => measure(scale).finally(stopAll);
