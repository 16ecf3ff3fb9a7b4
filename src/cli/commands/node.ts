import { setTimeout as sleep } from 'node:timers/promises';
import { type Command, Option } from 'commander';
import { MeshError } from '../../base/errors.ts';
import { count, duration } from '../../base/figures.ts';
import { readText } from '../../base/files.ts';
import { homeAt } from '../../base/home.ts';
import { connect } from '../../client/client.ts';
import type { Status } from '../../node/operations/node.ts';
import { command, wholeNumber } from '../arguments.ts';
import { runningStatus, startInBackground } from '../background.ts';
import { logLines, printLog } from '../log-file.ts';
import { err, type Format, note, out, print, report } from '../output.ts';
import { stopNode } from '../stop-node.ts';
import { oneLine, plain } from '../text.ts';

function printStatus(status: Status, headline: string): void {
  const { online, offline, unpaired } = status.peers;
  const others = [`${online} online`, offline > 0 && `${offline} offline`, unpaired > 0 && `${unpaired} unpaired`];
  const facts = {
    Agents:
      status.agents.map(({ name, health }) => (health === 'healthy' ? name : `${name} (${health})`)).join(', ') ||
      'none',
    Peers:
      online + offline + unpaired > 0 ? others.filter(Boolean).join(', ') : 'none yet. Add one with: acpmesh invite',
    Tasks: `${status.openTasks} open`,
    Links: status.addresses.join(', '),
    HTTP: status.http.url,
    Id: `${status.id} (${status.role})`,
    Home: status.home,
  };
  print(
    `${out.bold(oneLine(status.name, 255))} ${headline} ${out.dim(`· acpmesh ${status.version} · pid ${status.pid}`)}`,
  );
  for (const [label, value] of Object.entries(facts)) print(`  ${out.dim(label.padEnd(7))} ${value}`);
  for (const hint of status.hints) note(`\n${err.yellow(plain(hint))}`);
}

const DRAIN_POLL_MS = 250;

async function drain(flags: Format & { off?: boolean; wait?: boolean }): Promise<void> {
  const client = await connect();
  let state = await client.drain({ draining: !flags.off });
  if (flags.wait && state.tasks > 0) note(`Draining. Waiting for ${count(state.tasks, 'task')}.`);
  while (flags.wait && state.tasks > 0) {
    await sleep(DRAIN_POLL_MS);
    state = await client.drain();
  }
  const left = state.tasks > 0 ? `, with ${count(state.tasks, 'task')} still to finish` : ' and idle';
  await report(flags, state, () =>
    print(
      state.draining
        ? `This node is out of pools${left}. To put it back: acpmesh drain --off`
        : 'This node takes pool work.',
    ),
  );
}

export function addNodeCommands(program: Command): void {
  command(program, 'up', 'start the node in the background, and return once it is ready').action(async (flags) => {
    const running = await runningStatus(homeAt());
    const status = running ?? (await startInBackground(homeAt()));
    await report(flags, status, () => printStatus(status, running ? 'was already up' : 'is up'));
  });

  command(program, 'down', 'stop the node; running turns get 10 s to finish, and can be continued later')
    .option('--now', 'interrupt running turns at once')
    .option('--wait', 'let running turns finish, however long they take')
    .action(async (flags) => {
      if (!(await runningStatus(homeAt())))
        return report(flags, { stopped: false }, () => print('No node is running.'));
      await stopNode(flags.now ? 0 : flags.wait ? 'wait' : undefined);
      await report(flags, { stopped: true }, () => print('The node has stopped.'));
    });

  command(program, 'serve', 'run the node in the foreground, with its log on stdout').action(async () => {
    const { runNode } = await import('../../node/main.ts');
    await runNode(({ hints }) => hints.forEach((hint) => void note(plain(hint))), true);
  });

  command(program, 'status', "show this node's state").action(async (flags) => {
    const status = await (await connect()).status();
    await report(flags, status, () =>
      printStatus(status, `has been up for ${duration(Date.now() - status.startedAt)}`),
    );
  });

  command(program, 'reload', 'apply config.yaml now, and say what changed; running tasks go on').action(
    async (flags) => {
      const reloaded = await (await connect()).reload();
      await report(flags, reloaded, () => {
        const { applied, needRestart } = reloaded;
        if (applied.length > 0) print(`Applied: ${applied.join(', ')}`);
        if (needRestart.length > 0) print(`Applied only when the node next starts: ${needRestart.join(', ')}`);
        else if (applied.length === 0) print('The node is up to date with config.yaml.');
      });
    },
  );

  command(program, 'drain', 'take this node out of pools; its tasks go on', ['acpmesh drain --wait && acpmesh down'])
    .option('--wait', 'return once no task runs or is queued here')
    .addOption(new Option('--off', 'put it back').conflicts('wait'))
    .action(drain);

  command(program, 'logs', "print the node's log; in a pipe, as the JSON lines that it holds")
    .option('-f, --follow', 'keep printing')
    .option('-n, --lines <count>', 'how many of the last lines', wholeNumber, 200)
    .action((flags) => printLog(logLines(homeAt().log, flags.lines, Boolean(flags.follow)), flags));

  command(program, 'token', 'print the token that HTTP clients must send', [
    'curl -H "Authorization: Bearer $(acpmesh token)" http://127.0.0.1:7421/healthz',
  ]).action(async (flags) => {
    const token = readText(homeAt().token)?.trim();
    if (!token) throw new MeshError('not_running', 'The token is made when the node first starts. Run: acpmesh up');
    await report(flags, { token }, () => print(token));
  });
}
