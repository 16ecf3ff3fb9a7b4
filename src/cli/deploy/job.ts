import { ignore } from '../../base/async.ts';
import { newId } from '../../base/ids.ts';
import { type Client, connect, type Input, type Output } from '../../client/client.ts';
import { hasTerminal } from '../ask.ts';
import { EXIT, exitCodeOfError } from '../exit-codes.ts';
import { err, type Format, note, out, print, report } from '../output.ts';
import { Screen } from '../screen.ts';
import { oneLine, plain } from '../text.ts';
import { askOnTerminal } from './ask.ts';

type Outcome = Output<'deploy'>['deployments'][number];
type Start = (client: Client, shell: Input<'deploy'>['shell']) => Promise<Output<'deploy'>>;

export interface JobFlags extends Format {
  hostKey?: string[];
  dryRun?: boolean;
}

/** What happened, and what would. */
const RESULTS: Record<Exclude<Outcome['result'], 'failed'>, [string, string]> = {
  created: ['is online', 'would be created'],
  updated: ['was updated', 'would be updated'],
  started: ['is online', 'would be started'],
  unchanged: ['is up to date', 'is up to date'],
  removed: ['was removed', 'would be removed'],
};

function printOutcome({ name, host, result, image, changes, notes, error }: Outcome, dryRun = false): void {
  if (result === 'failed') note(`${err.red('✗')} ${oneLine(name)}: ${plain(error?.message ?? '')}`);
  else {
    const details = [oneLine(host), image, changes.length > 0 && `new ${changes.join(', ')}`].filter(Boolean);
    const said = RESULTS[result][dryRun ? 1 : 0];
    print(`${out.green('✓')} ${oneLine(name)} ${said} ${out.dim(`· ${plain(details.join(' · '))}`)}`);
  }
  for (const text of notes) note(`  ${err.yellow(plain(text))}`);
}

/** Shows a row for each node, and answers the job's questions, until `signal` fires. */
async function watch(client: Client, job: string, screen: Screen, lines: boolean, signal: AbortSignal) {
  const shown = new Map<string, string>();
  let asking: { id: number; withdrawn: AbortController } | undefined;
  for (let after = 0; ; ) {
    const { seq, rows, question } = await client.deployProgress({ job, after }, { signal });
    after = seq;
    screen.live = (spinner) =>
      rows
        .filter(({ done }) => !done || rows.length < process.stderr.rows)
        .slice(0, Math.max(3, process.stderr.rows - 1))
        .map(({ name, step, done }) => `${done ? ' ' : spinner} ${oneLine(name, 40)}  ${err.dim(oneLine(step, 70))}`);
    for (const { name, step, done } of lines ? rows : []) {
      if (!done && shown.get(name) !== step) note(`${oneLine(name)}: ${oneLine(step)}`);
      shown.set(name, step);
    }
    if (question?.id === asking?.id) continue;
    asking?.withdrawn.abort();
    asking = question && { id: question.id, withdrawn: new AbortController() };
    if (!question || !asking) continue;
    const ended = AbortSignal.any([signal, asking.withdrawn.signal]);
    screen
      .aside(() => askOnTerminal(question, ended))
      .then((answer) => client.deployAnswer({ job, question: question.id, answer }))
      .catch(ignore);
  }
}

/** Runs one of the operations that change deployments. Ctrl-C waits for it to be undone, and a second does not. */
export async function runJob(flags: JobFlags, start: Start): Promise<void> {
  const [client, job, screen, over] = [await connect(), newId(), new Screen(), new AbortController()];
  let interrupted = false;
  process.on('SIGINT', () => {
    if (interrupted) process.exit(EXIT.interrupted);
    interrupted = true;
    screen.note('Stopping. The node goes on undoing if you press Ctrl-C again.');
    client.deployCancel({ job }).catch(ignore);
  });
  const shell = { job, interactive: hasTerminal(), sshAgent: process.env.SSH_AUTH_SOCK, hostKeys: flags.hostKey };
  await screen.start();
  watch(client, job, screen, !process.stderr.isTTY && !flags.json, over.signal).catch(ignore);
  const { deployments } = await start(client, shell).finally(() => {
    over.abort();
    screen.stop();
  });
  const errors = deployments.flatMap(({ error }) => error ?? []);
  const error = errors.length === deployments.length ? errors[0] : undefined;
  await report(flags, { deployments, error }, () => {
    for (const outcome of deployments) printOutcome(outcome, flags.dryRun);
  });
  if (errors.length === 0) return;
  process.exitCode = interrupted ? EXIT.interrupted : error ? exitCodeOfError(error.code) : EXIT.partial;
}
