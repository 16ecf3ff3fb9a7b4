import { existsSync, mkdirSync, readFileSync, realpathSync, statSync } from 'node:fs';
import { dirname } from 'node:path';
import { MeshError, messageOf } from '../../base/errors.ts';
import { writeAtomically } from '../../base/files.ts';
import { homeAt } from '../../base/home.ts';
import { bundled } from '../../base/install.ts';
import { type Format, note, print, report } from '../output.ts';
import { withEntry } from './entry.ts';
import { HOSTS } from './hosts.ts';

/** Prints the entry that gives a tool the mesh, or adds it to the tool's settings. `flags` go to the server. */
export async function setUp(name: keyof typeof HOSTS, flags: string[], options: Format & { write?: boolean }) {
  const { serves, section, ...host } = HOSTS[name];
  const file = host.file();
  // Full paths, since a tool started from a desktop has another PATH.
  const env = process.env.ACPMESH_HOME ? { ACPMESH_HOME: homeAt().dir } : undefined;
  const entry = host.entry({ command: process.execPath, args: [bundled('cli'), serves, ...flags], env });
  if (!options.write) {
    return report(options, { file, section, entry }, () => {
      print(withEntry(file, '', section, entry).trimEnd());
      note(`Add this to ${file}, or run the command again with --write.`);
    });
  }

  const changed = write(file, (text) => withEntry(file, text, section, entry));
  return report(options, { file, section, entry, changed }, () =>
    note(changed ? `Added acpmesh to ${file}. Restart ${name} to use it.` : `${file} already has this entry.`),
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
