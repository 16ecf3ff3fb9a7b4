import { existsSync } from 'node:fs';
import { homedir, userInfo } from 'node:os';
import { join } from 'node:path';
import { type Manager, run } from './manager.ts';

const REMEDY =
  'This needs a systemd user manager: log in as this user directly, not through su or sudo. Without one, run "acpmesh serve" under any supervisor.';

/** One word of a unit file. systemd reads C escapes inside quotes, and "%" starts a specifier. */
const word = (text: string) => JSON.stringify(text).replaceAll('%', '%%');

export function systemd(name: string): Manager {
  const unit = `${name}.service`;
  const systemctl = (...args: string[]) => run('systemctl', ['--user', ...args], REMEDY);
  return {
    path: join(process.env.XDG_CONFIG_HOME || join(homedir(), '.config'), 'systemd', 'user', unit),
    logs: `journalctl --user -u ${unit}`,
    render: ({ command, env, stopSeconds }) =>
      [
        '# Written by "acpmesh service install", which replaces it.',
        '[Unit]',
        'Description=acpmesh node',
        '',
        '[Service]',
        // The ":" keeps "$" in the command from being expanded.
        `ExecStart=:${command.map(word).join(' ')}`,
        ...Object.entries(env).map(([key, value]) => `Environment=${word(`${key}=${value}`)}`),
        'Restart=on-failure',
        'RestartSec=3',
        '# Only the node is asked to stop, so that its agents can finish their turns.',
        'KillMode=mixed',
        `TimeoutStopSec=${stopSeconds}`,
        "# One agent that runs out of memory must not end the others' tasks.",
        'OOMPolicy=continue',
        '',
        '[Install]',
        'WantedBy=default.target',
        '',
      ].join('\n'),
    async enable() {
      await systemctl('daemon-reload');
      await systemctl('enable', unit);
    },
    start: () => systemctl('restart', unit),
    disable: () => systemctl('disable', '--now', unit),
    advice: () =>
      existsSync(`/var/lib/systemd/linger/${userInfo().username}`)
        ? undefined
        : 'It runs only while you are logged in. To have it start at boot, run: loginctl enable-linger',
  };
}
