import { execFile } from 'node:child_process';
import { promisify } from 'node:util';
import { codeOf, MeshError, messageOf } from '../../base/errors.ts';

/** What is to be kept running. */
export interface Service {
  command: string[];
  env: Record<string, string>;
  /** How long a stop may take before the node is killed. */
  stopSeconds: number;
}

/** One system's way to keep one home's node running. */
export interface Manager {
  /** The file that describes the service. */
  path: string;
  render(service: Service): string | Promise<string>;
  /** Has the written file start at login. It starts nothing yet. */
  enable(): Promise<void>;
  /** Starts the node from the file as it is now. */
  start(): Promise<void>;
  /** Stops the service, and keeps it from starting again. */
  disable(): Promise<void>;
  /** Where to look when the node does not start. */
  logs: string;
  /** What else the user must do for it to run with nobody logged in. */
  advice(): string | undefined;
}

export async function run(program: string, args: string[], remedy: string): Promise<void> {
  try {
    await promisify(execFile)(program, args);
  } catch (cause) {
    const said = (cause as { stderr?: string }).stderr?.trim() || messageOf(cause);
    const why = codeOf(cause) === 'ENOENT' ? `${program} is not installed` : said;
    throw new MeshError('config', `"${program} ${args.join(' ')}" failed: ${why}\n${remedy}`, { cause });
  }
}
