import { type Command, Option } from 'commander';
import { count } from '../../base/figures.ts';
import { connect } from '../../client/client.ts';
import { command } from '../arguments.ts';
import { err, type Format, note, out, print, printJson, report } from '../output.ts';
import { diffstat } from '../task-text.ts';
import { exact, oneLine } from '../text.ts';

const UNCHANGED = 'The task changed nothing.';

function paint(line: string): string {
  if (/^(diff |index |--- |\+\+\+ )/.test(line)) return out.bold(line);
  if (line.startsWith('@@')) return out.cyan(line);
  return line.startsWith('+') ? out.green(line) : line.startsWith('-') ? out.red(line) : line;
}

/** A terminal is shown control characters as escapes. Anything else gets the exact bytes, as `git apply` needs them. */
const forOutput = (bytes: Buffer) =>
  process.stdout.isTTY ? exact(bytes.toString().replaceAll('\r\n', '\n')).replace(/^.+$/gm, paint) : bytes;

async function printDiff(
  id: string,
  { json, stat, binary }: Format & { stat?: boolean; binary?: boolean },
): Promise<void> {
  const client = await connect();
  const read = (offset: number) => client.diff({ id, offset, binary, encoding: 'base64', limit: stat ? 1 : undefined });
  let page = await read(0);
  const { changes } = page;
  if (stat)
    return report({ json }, { id: page.id, changes }, () =>
      changes ? print(diffstat(out, changes, Number.POSITIVE_INFINITY)) : note(UNCHANGED),
    );
  const pages: Buffer[] = [];
  for (; ; page = await read(page.next)) {
    const bytes = Buffer.from(page.patch, 'base64');
    if (json) pages.push(bytes);
    else await new Promise((written) => process.stdout.write(forOutput(bytes), written));
    if (page.next === undefined) break;
  }
  if (json) printJson({ id: page.id, changes, patch: Buffer.concat(pages).toString() });
  else if (!changes) note(UNCHANGED);
}

export function addResultCommands(program: Command): void {
  command(program, 'diff <id>', "print a task's changes; for a fan-out, its winner's", ['acpmesh diff 1a2b --stat'])
    .option('--stat', 'only the files, and their line counts')
    .option('--binary', 'include the content of binary files')
    .action(printDiff);

  command(program, 'apply <id>', "merge a task's changes into this working tree, all or nothing", [
    'acpmesh apply 1a2b',
    'acpmesh apply 1a2b --branch fix-flaky-test',
  ])
    .option('--branch <name>', "make a branch instead, with the agent's own commits")
    .addOption(new Option('--again', 'also bring back what you applied before and have undone').conflicts('branch'))
    .action(async (id: string, flags: Format & { branch?: string; again?: boolean }) => {
      const applied = await (await connect()).apply({
        id,
        cwd: process.cwd(),
        branch: flags.branch,
        again: flags.again,
      });
      const { changes, written, branch, leftOut = [], undone = [] } = applied;
      await report(flags, applied, () => {
        if (!changes) return note(UNCHANGED);
        if (leftOut.length > 0)
          note(err.yellow(`Not in the branch, since they are inside submodules: ${oneLine(leftOut.join(', '), 1000)}`));
        if (branch) return print(`The changes are on the branch ${oneLine(branch)}. Your files are untouched.`);
        if (undone.length > 0)
          note(
            err.yellow(
              `Applied before and undone since, so left out: ${oneLine(undone.join(', '), 1000)}. Add --again to bring them back.`,
            ),
          );
        if (written.length === 0)
          return print(undone.length > 0 ? 'Nothing was written.' : 'These changes are already here.');
        const what =
          changes.files > 0
            ? diffstat(out, changes)
            : `The agent took back its changes to ${oneLine(written.join(', '), 1000)}.`;
        print(`${what}\nApplied to ${count(written.length, 'path')}. Nothing was staged or committed.`);
      });
    });
}
