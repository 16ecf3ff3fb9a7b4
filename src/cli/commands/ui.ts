import type { Command } from 'commander';
import { ignore } from '../../base/async.ts';
import { count, duration } from '../../base/figures.ts';
import { connect } from '../../client/client.ts';
import { command } from '../arguments.ts';
import { err, type Format, note, print, report } from '../output.ts';

export function addUiCommand(program: Command): void {
  command(program, 'ui', 'open the web page, through a link that signs one browser in', [
    'acpmesh ui              in a repository, the page offers it for new tasks',
    'acpmesh ui --no-open    only print the link',
  ])
    .option('--no-open', 'do not start a browser')
    .option('--sign-out', 'sign every browser out')
    .action(async (flags: Format & { open: boolean; signOut?: boolean }) => {
      const client = await connect();
      if (flags.signOut) {
        const ended = await client.signOut();
        return report(flags, ended, () => print(`Signed out ${count(ended.browsers, 'browser')}.`));
      }
      const link = await client.signInLink({ cwd: process.cwd() });
      await report(flags, link, async () => {
        print(link.url);
        if (!process.stdout.isTTY) return;
        note(err.dim(`The link works once, within ${duration(link.expiresAt - Date.now() + 999)}.`));
        // Where there is no browser, the printed link is the way in.
        if (flags.open) await (await import('open')).default(link.url).catch(ignore);
      });
    });
}
