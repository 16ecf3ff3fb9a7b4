import { resolve } from 'node:path';
import type { Command } from 'commander';
import { MeshError } from '../../base/errors.ts';
import { connect, type Output } from '../../client/client.ts';
import { command, wholeNumber } from '../arguments.ts';
import { hasTerminal } from '../ask.ts';
import { askOnTerminal } from '../deploy/ask.ts';
import { changesOf, withChangeFlags, withHostKey } from '../deploy/flags.ts';
import { type JobFlags, runJob } from '../deploy/job.ts';
import { printLog } from '../log-file.ts';
import { err, note, out, paintState, printTable, report } from '../output.ts';
import { oneLine } from '../text.ts';

async function printDeployments(deployments: Output<'deployments'>['deployments']): Promise<void> {
  if (deployments.length === 0) return note('No deployments yet. Make one with: acpmesh deploy HOST --agent claude');
  const rows = deployments.map(({ name, state, host, via, address, version, agents }) => [
    oneLine(name, 64),
    paintState(out, state),
    oneLine(host, 64),
    via ? `by ${via}` : (address ?? ''),
    oneLine(version ?? '', 20),
    oneLine(agents.map((one) => (one.health === 'healthy' ? one.name : `${one.name} (${one.health})`)).join(', ')),
  ]);
  await printTable(['NAME', 'STATE', 'HOST', 'ADDRESS', 'VERSION', 'AGENTS'], rows);
  for (const { name, problem } of deployments) if (problem) note(err.dim(oneLine(`${name}: ${problem}`, 600)));
}

/** The way to a deployment's container from this terminal. */
async function visitTo(name: string) {
  const { access, ...found } = await (await connect()).deploymentAccess({ name });
  const sshAgent = process.env.SSH_AUTH_SOCK ?? access.sshAgent;
  return { ...found, access: { ...access, sshAgent }, ask: hasTerminal() ? askOnTerminal : undefined };
}

const reconnect = (name: string, flags: JobFlags) =>
  runJob(flags, (client, shell) => client.connectDeployment({ name, shell }));

async function logIn(name: string, agent: string | undefined, flags: JobFlags): Promise<void> {
  const visit = await visitTo(name);
  const logins = Object.entries(visit.logins);
  const [chosen, ...others] = logins.filter(([one]) => one === (agent ?? one));
  if (!chosen || others.length > 0) {
    const names = logins.map(([one]) => one).join(', ');
    const problem = names ? `Name one of the agents of ${name}: ${names}` : `No agent of ${name} has a login.`;
    throw new MeshError(chosen ? 'usage' : 'not_found', problem);
  }
  const code = await (await import('../../deploy/terminal.ts')).runOnTerminal(visit, chosen[1]);
  if (code !== 0) throw new MeshError('logged_out', `The login of ${name}/${chosen[0]} ended with code ${code}.`);
  await reconnect(name, flags);
}

export function addDeployCommands(program: Command): void {
  const deploy = command(program, 'deploy <hosts...>', 'run a node in a container on each [USER@]HOST, or on "local"', [
    'acpmesh deploy me@server --agent claude --env ANTHROPIC_API_KEY',
    'acpmesh deploy build1 build2 --replicas 2 --config worker.yaml',
  ])
    .option('--name <name>', "the node's name (default: the host's)")
    .option('--replicas <count>', 'how many nodes on each host (default: those that are there, or 1)', wholeNumber)
    .option('--ssh-config <file>', 'in place of ~/.ssh/config', (path) => resolve(path))
    .option('--socket <path>', "the engine's socket on the host, if it is in no usual place");
  withChangeFlags(deploy).action(async (hosts: string[], flags) => {
    const changes = await changesOf(flags);
    await runJob(flags, (client, shell) => client.deploy({ ...changes, hosts, shell }));
  });

  const deployments = command(program, 'deployments', 'list the deployed nodes, or manage one', [
    'acpmesh deployments logs server -f',
    'acpmesh deployments upgrade server --memory 8g',
  ]).action(async (flags) => {
    const listed = await (await connect()).deployments({
      diagnose: true,
      shell: { sshAgent: process.env.SSH_AUTH_SOCK },
    });
    await report(flags, listed.deployments, () => printDeployments(listed.deployments));
  });

  command(deployments, 'logs <name>', "print its container's log")
    .option('-f, --follow', 'keep printing')
    .option('-n, --lines <count>', 'how many of the last lines', wholeNumber, 200)
    .action(async (name: string, _, self: Command) => {
      const flags = self.optsWithGlobals();
      const [visit, { readLog }] = await Promise.all([visitTo(name), import('../../deploy/terminal.ts')]);
      await readLog(visit, flags.lines, Boolean(flags.follow), (lines) => printLog(lines, flags));
    });

  command(deployments, 'login <name> [agent]', "open an agent's own login inside the container").action(
    (name: string, agent: string | undefined, _, self: Command) => logIn(name, agent, self.optsWithGlobals()),
  );

  withChangeFlags(
    command(deployments, 'upgrade <name>', 'move it to this version or to new settings; rolls back if that fails'),
  ).action(async (name: string, flags, self: Command) => {
    const changes = await changesOf(flags);
    await runJob(self.optsWithGlobals(), (client, shell) => client.upgradeDeployment({ ...changes, name, shell }));
  });

  withHostKey(
    command(deployments, 'connect <name>', 'start it if it has stopped, restore its link, and check its agents'),
  ).action((name: string, _, self: Command) => reconnect(name, self.optsWithGlobals()));

  withHostKey(command(deployments, 'remove <name>', 'remove its container, and its node from the mesh'))
    .option('--purge', 'also delete its volume: its tasks, variables and logins')
    .option('--force', 'forget it even if its host cannot be reached')
    .action((name: string, { purge, force }, self: Command) =>
      runJob(self.optsWithGlobals(), (client, shell) => client.removeDeployment({ name, purge, force, shell })),
    );
}
