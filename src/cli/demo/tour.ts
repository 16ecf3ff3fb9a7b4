import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { poll } from '../../base/async.ts';
import { shortId } from '../../base/ids.ts';
import { Git } from '../../workspace/git.ts';
import { out, print } from '../output.ts';
import { type DemoMesh, NODES } from './mesh.ts';
import { PROMPTS } from './script.ts';

const APPROVAL_MS = 120_000;

const heading = (text: string) => print(`\n${out.bold(text)}`);

const latest = async (mesh: DemoMesh) => shortId(JSON.parse(await mesh.quietly('laptop', 'tasks', '--json'))[0].id);

async function pair(mesh: DemoMesh): Promise<void> {
  heading('Start a node on each machine, and pair them');
  for (const node of NODES) mesh.echo(node, 'up');
  await Promise.all(NODES.map((node) => mesh.quietly(node, 'up')));
  mesh.echo('laptop', 'invite', '--uses', '2');
  const token = await mesh.quietly('laptop', 'invite', '--uses', '2');
  for (const node of NODES.slice(1)) {
    mesh.echo(node, 'join', 'TOKEN');
    await mesh.quietly(node, 'join', token);
  }
  await mesh.run('laptop', 'agents');
}

async function delegate(mesh: DemoMesh): Promise<void> {
  heading('Send a task to another machine, and continue it');
  await mesh.run('laptop', 'delegate', '--to', 'gpu', PROMPTS.ask);
  await mesh.run('laptop', 'send', await latest(mesh), PROMPTS.followUp);
}

async function roundTrip(mesh: DemoMesh): Promise<void> {
  heading('Uncommitted work goes along, and comes back as a diff');
  await mesh.run('laptop', 'delegate', '--to', 'gpu', PROMPTS.edit);
  const id = await latest(mesh);
  await mesh.run('laptop', 'diff', id);
  await mesh.run('laptop', 'apply', id);
}

async function debate(mesh: DemoMesh): Promise<void> {
  heading('Get a second opinion that you can audit');
  await mesh.run('laptop', 'debate', PROMPTS.debate);
}

async function pool(mesh: DemoMesh): Promise<void> {
  heading('Let the pool choose, or ask everyone');
  await mesh.run('laptop', 'delegate', '--explain', PROMPTS.sql);
  await mesh.run('laptop', 'fanout', PROMPTS.ask);
}

async function closeTheLid(mesh: DemoMesh): Promise<void> {
  heading('Close the lid: the task goes on, and any member can approve it');
  const args = ['delegate', '--to', 'gpu', '--detach', PROMPTS.command];
  mesh.echo('laptop', ...args);
  const id = shortId(await mesh.quietly('laptop', ...args));
  await mesh.run('laptop', 'down');
  await poll(APPROVAL_MS, async () => {
    const { state } = JSON.parse(await mesh.quietly('mini', 'show', id, '--json'));
    if (state === 'waiting') await mesh.run('mini', 'approve', id);
    return !['queued', 'running', 'waiting'].includes(state);
  });
  mesh.echo('laptop', 'up');
  await mesh.quietly('laptop', 'up');
  await mesh.run('laptop', 'wait', id);
}

export async function tour(mesh: DemoMesh): Promise<void> {
  await Git.user(mesh.project).run(['init', '-q']);
  writeFileSync(join(mesh.project, 'greet.js'), "console.log('Helo, world');\n");
  for (const step of [pair, delegate, roundTrip, pool, debate, closeTheLid]) await step(mesh);
}
