// npm run bench -- [--scale X] [SUITE...]
import { availableParallelism, cpus } from 'node:os';
import { Argument, Command, InvalidArgumentError } from 'commander';
import { builtin } from './builtin.ts';
import { commands } from './commands.ts';
import { debate } from './debate.ts';
import { deployment } from './deploy.ts';
import { faults, soak } from './faults/suites.ts';
import { growth } from './growth.ts';
import { history } from './history.ts';
import { interfaces } from './interfaces.ts';
import { outages } from './outages.ts';
import { pool } from './pool.ts';
import { relay } from './relay.ts';
import { reports } from './reports.ts';
import { simulation } from './simulation/simulate.ts';
import { formatTable, type Row } from './table.ts';
import { web } from './web.ts';
import { workspace } from './workspace.ts';

/** A suite measures ours and its baselines in one run, and stops everything that it started. */
type Suite = (options: { scale: number }) => Promise<Row[]>;

const suites: Record<string, Suite> = {
  relay,
  commands,
  history,
  pool,
  workspace,
  debate,
  deploy: deployment,
  interfaces,
  builtin,
  reports,
  web,
};

/** These take root or many minutes, so they run only when named. */
const long: Record<string, Suite> = { faults, soak, outages, growth, simulation };
const all = { ...suites, ...long };

function parseScale(text: string): number {
  const scale = Number(text);
  if (!Number.isFinite(scale) || scale <= 0) throw new InvalidArgumentError('It must be a positive number.');
  return scale;
}

const command = new Command('npm run bench --')
  .addArgument(
    new Argument('[suite...]', 'the suites to run; by default, all but the long ones').choices(Object.keys(all)),
  )
  .option('--scale <factor>', 'multiply the size of the workloads', parseScale, 1)
  .parse();
const { scale } = command.opts<{ scale: number }>();

const rows: Row[] = [];
for (const [name, suite] of Object.entries(all)) {
  if (command.args.length === 0 ? name in suites : command.args.includes(name)) rows.push(...(await suite({ scale })));
}
console.log(`Node ${process.version}, ${availableParallelism()} cores of ${cpus()[0]?.model}, scale ${scale}\n`);
console.log(formatTable(rows));
