import { poll } from '../../base/async.ts';
import { shortId } from '../../base/ids.ts';
import { out, print } from '../output.ts';
import { debate } from './debate.ts';
import { type DemoMesh, NODES } from './mesh.ts';
import { PROMPTS } from './script.ts';

const APPROVAL_MS = 120_000;

const heading = (text: string) => print(`\n${out.bold(text)}`);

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
  const [{ id }] = JSON.parse(await mesh.quietly('laptop', 'tasks', '--json'));
  await mesh.run('laptop', 'send', shortId(id), PROMPTS.followUp);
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
  for (const step of [pair, delegate, pool, debate, closeTheLid]) await step(mesh);
}
