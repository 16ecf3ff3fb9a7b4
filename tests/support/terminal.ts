import { Running } from './nodes.ts';

// Python is on every Linux and macOS development machine, and Node has no way to make a terminal.
const IN_A_PTY = 'import os, pty, sys; sys.exit(os.waitstatus_to_exitcode(pty.spawn(sys.argv[1:])))';
const SIZED = ['sh', '-c', 'stty rows 40 cols 120; exec "$@"', 'sh'];

/** Runs a command on a real terminal. Write keys to `child.stdin`, and read the screen from `stdout`. */
export const onTerminal = (node, args, env = {}) =>
  new Running(['python3', '-c', IN_A_PTY, ...SIZED, ...node.argv(...args)], {
    cwd: node.cwd,
    env: { ...node.env, TERM: 'xterm', ...env },
  });
