// What needs the user's own terminal. The command line runs these itself, over a connection of its own.
import { createInterface } from 'node:readline';
import { finished } from 'node:stream/promises';
import { abortable, ignore } from '../base/async.ts';
import { MeshError } from '../base/errors.ts';
import { Connections } from './connections.ts';
import { Containers } from './containers.ts';
import type { Engine } from './engine.ts';
import { logsOf } from './inside.ts';
import { inContainer } from './layout.ts';
import { type Ask, Prompter } from './prompter.ts';
import type { Access } from './request.ts';

export interface Visit {
  name: string;
  /** The deployment's id and live revision, which label its container. */
  id: string;
  revision: string;
  access: Access;
  ask?: Ask;
}

function visit<T>(
  { access, ask, revision, ...deployment }: Visit,
  work: (engine: Engine, container: string) => Promise<T>,
): Promise<T> {
  const login = { prompter: new Prompter(ask), signal: new AbortController().signal };
  return new Connections().withEngine(access, login, async (engine) => {
    return abortable(work(engine, await new Containers(engine, deployment).idOf(revision)), engine.host.closed);
  });
}

export function readLog(
  where: Visit,
  tail: number,
  follow: boolean,
  read: (lines: AsyncIterable<string>) => Promise<void>,
): Promise<void> {
  return visit(where, async (engine, container) =>
    read(createInterface({ input: await logsOf(engine, container, tail, follow) })),
  );
}

/** Runs a command in the container on this terminal, with the deployment's variables. Resolves with its exit code. */
export function runOnTerminal(where: Visit, argv: string[]): Promise<number> {
  const { stdin, stdout } = process;
  if (!stdin.isTTY || !stdout.isTTY)
    throw new MeshError('usage', 'A login needs a terminal. Without one, pass a key with --env.');
  return visit(where, async (engine, container) => {
    const Env = [`TERM=${process.env.TERM ?? 'xterm'}`, 'NO_BROWSER=1'];
    const { exec, stream } = await engine.exec(container, inContainer('run', ...argv), { Tty: true, Env });
    const resize = () => void exec.resize({ h: stdout.rows, w: stdout.columns }).catch(ignore);
    resize();
    stdout.on('resize', resize);
    stdin.setRawMode(true).pipe(stream).pipe(stdout, { end: false });
    await abortable(finished(stream, { writable: false }), engine.host.closed).finally(() =>
      stdin.setRawMode(false).pause(),
    );
    return (await engine.call('report on the login', exec.inspect())).ExitCode ?? 1;
  });
}
