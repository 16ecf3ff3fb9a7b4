import type { Command } from 'commander';
import { count } from '../../base/figures.ts';
import { homeAt } from '../../base/home.ts';
import { connect } from '../../client/client.ts';
import type { Diagnosis } from '../../node/doctor/check.ts';
import { command } from '../arguments.ts';
import { runningStatus } from '../background.ts';
import { EXIT } from '../exit-codes.ts';
import { err, note, out, print, report } from '../output.ts';
import { oneLine, plain } from '../text.ts';

type Checks = Diagnosis['checks'];

const PAINT = { ok: out.green, unverified: out.cyan, warning: out.yellow, failed: out.red };
const STATUS_WIDTH = 'unverified'.length;

const subjectOf = ({ check, agent }: Checks[number]) =>
  oneLine(agent === undefined ? check : `${agent} ${check === 'agent' ? 'start' : check}`, 40);

function printChecks(checks: Checks): void {
  const width = Math.max(...checks.map((check) => subjectOf(check).length));
  const indent = `\n${' '.repeat(STATUS_WIDTH + width + 6)}`;
  for (const [i, check] of checks.entries()) {
    const { node, nodeId, status, message, remedy } = check;
    if (i === 0 || nodeId !== checks[i - 1]?.nodeId) print(`${i > 0 ? '\n' : ''}${out.bold(oneLine(node, 255))}`);
    const text = plain(remedy ? `${message}\n→ ${remedy}` : message).replaceAll('\n', indent);
    print(`  ${PAINT[status](status.padEnd(STATUS_WIDTH))}  ${subjectOf(check).padEnd(width)}  ${text}`);
  }
  const tally = (status: string) => checks.filter((check) => check.status === status).length;
  const [failures, warnings, unverified] = [tally('failed'), tally('warning'), tally('unverified')];
  const parts = [
    failures > 0 ? count(failures, 'failure') : 'No failures',
    warnings > 0 && count(warnings, 'warning'),
    unverified > 0 && `${unverified} unverified`,
  ];
  print(`\n${parts.filter(Boolean).join(', ')}.`);
}

async function diagnose(local: boolean): Promise<Diagnosis> {
  const home = homeAt();
  if (!(await runningStatus(home))) return (await import('../../node/doctor/stopped.ts')).diagnoseStopped(home);
  if (process.stderr.isTTY) note(err.dim('Checking. Each agent is started, but gets no prompt.'));
  return (await connect()).doctor({ local });
}

export function addDoctorCommand(program: Command): void {
  command(program, 'doctor', 'check this node, its peers and their agents, with remedies; spends no tokens')
    .option('--local', 'leave out the peers')
    .action(async (flags) => {
      const diagnosis = await diagnose(Boolean(flags.local));
      await report(flags, diagnosis, () => printChecks(diagnosis.checks));
      if (!diagnosis.ok) process.exitCode = EXIT.failed;
    });
}
