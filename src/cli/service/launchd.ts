import { homedir, userInfo } from 'node:os';
import { join } from 'node:path';
import plist from 'plist';
import { ignore, poll } from '../../base/async.ts';
import { type Manager, run } from './manager.ts';

const REMEDY = "This needs a user who is logged in at the Mac's screen, whose keychain holds the agents' logins.";
const UNLOAD_MS = 10_000;

export function launchd(label: string, crashLog: string): Manager {
  const path = join(homedir(), 'Library', 'LaunchAgents', `${label}.plist`);
  const domain = `gui/${userInfo().uid}`;
  const target = `${domain}/${label}`;
  const launchctl = (...args: string[]) => run('launchctl', args, REMEDY);
  const isUnloaded = () =>
    launchctl('print', target).then(
      () => false,
      () => true,
    );
  // `bootout` fails for a job that is not loaded, and can return before one that was is gone.
  const unload = async () => {
    await launchctl('bootout', target).catch(ignore);
    await poll(UNLOAD_MS, isUnloaded);
  };
  return {
    path,
    logs: crashLog,
    render: ({ command, env, stopSeconds }) =>
      `${plist.build({
        Label: label,
        ProgramArguments: command,
        EnvironmentVariables: env,
        RunAtLoad: true,
        KeepAlive: { SuccessfulExit: false },
        ExitTimeOut: stopSeconds,
        // Otherwise launchd throttles the node and every agent.
        ProcessType: 'Interactive',
        StandardErrorPath: crashLog,
      })}\n`,
    enable: () => launchctl('enable', target),
    async start() {
      await unload();
      await launchctl('bootstrap', domain, path);
    },
    disable: unload,
    advice: () => undefined,
  };
}
