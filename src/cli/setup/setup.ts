import { existsSync, mkdirSync, readFileSync, realpathSync, statSync } from 'node:fs';
import { dirname } from 'node:path';
import { MeshError, messageOf } from '../../base/errors.ts';
import { writeAtomically } from '../../base/files.ts';
import { homeAt } from '../../base/home.ts';
import { bundled } from '../../base/install.ts';
import { type Format, note, print, report } from '../output.ts';
import { type Revise, withEntry } from './entry.ts';
import { HOSTS } from './hosts.ts';

const KINDS = [/^--(deny|approve)-/, /^--timeout/];

/** The flags of an earlier entry that the new ones do not replace, so that running this again never widens a policy. */
function keptFlags(argv: unknown[], serves: string, flags: string[]): string[] {
  const earlier = argv.includes(serves)
    ? argv.slice(argv.indexOf(serves) + 1).filter((word) => typeof word === 'string')
    : [];
  const replaced = KINDS.filter((kind) => flags.some((flag) => kind.test(flag)));
  const owner = (word: string, i: number) => (earlier[i - 1] === '--timeout' ? '--timeout' : word);
  return earlier.filter((word, i) => !replaced.some((kind) => kind.test(owner(word, i))));
}

/** Prints the entry that gives a tool the mesh, or adds it to the tool's settings. `flags` go to the server. */
export async function setUp(name: keyof typeof HOSTS, flags: string[], options: Format & { write?: boolean }) {
  const { serves, section, ...host } = HOSTS[name];
  const file = host.file();
  // Full paths, since a tool started from a desktop has another PATH.
  const env = process.env.ACPMESH_HOME ? { ACPMESH_HOME: homeAt().dir } : undefined;
  const revise: Revise = (old) => {
    const variables = { ...Object(old.env ?? old.environment), ...env };
    const args = [bundled('cli'), serves, ...keptFlags([old.command, old.args].flat(), serves, flags), ...flags];
    return host.entry({
      command: process.execPath,
      args,
      env: Object.keys(variables).length > 0 ? variables : undefined,
    });
  };
  const entry = revise({});
  if (!options.write) {
    return report(options, { file, section, entry }, () => {
      print(withEntry(file, '', section, revise).trimEnd());
      note(`Add this to ${file}, or run the command again with --write.`);
    });
  }

  const changed = write(file, (text) => withEntry(file, text, section, revise));
  return report(options, { file, changed }, () =>
    note(
      changed ? `Wrote the acpmesh entry in ${file}. Restart ${name} to use it.` : `${file} already has this entry.`,
    ),
  );
}

function write(file: string, edit: (text: string) => string): boolean {
  try {
    const exists = existsSync(file);
    // Not `readText`: a byte order mark must stay, and what is not UTF-8 must not be written back as something else.
    const before = exists ? new TextDecoder('utf-8', { fatal: true, ignoreBOM: true }).decode(readFileSync(file)) : '';
    const after = edit(before);
    if (after === before) return false;
    mkdirSync(dirname(file), { recursive: true });
    writeAtomically(exists ? realpathSync(file) : file, after, exists ? { mode: statSync(file).mode } : {});
    return true;
  } catch (cause) {
    const message = `${file} was left as it is: ${messageOf(cause).split('\n')[0]}. Mend it, or add the entry by hand: it is printed without --write.`;
    throw new MeshError('config', message, { cause });
  }
}
