import { type Command, Option } from 'commander';
import { homeAt } from '../../base/home.ts';
import { collect, command } from '../arguments.ts';
import { err, note, print, report } from '../output.ts';
import { oneLine } from '../text.ts';

const load = () => import('../service/install.ts');

const managerOption = () =>
  new Option('--manager <name>', 'default: systemd on Linux, launchd on macOS').choices(['systemd', 'launchd']);

export function addServiceCommands(program: Command): void {
  const service = command(program, 'service', 'keep the node running, as a systemd user unit or a launchd agent');

  command(service, 'install', "start the node now and at each login, with this shell's PATH", [
    'acpmesh service install --env ANTHROPIC_API_KEY',
  ])
    .option('--env <name>', "also store this variable in the service's owner-only file", collect)
    .option('--print', 'print the file, and install nothing')
    .addOption(managerOption())
    .action(async (_, self: Command) => {
      const [flags, home] = [self.optsWithGlobals(), homeAt()];
      const { managerFor, planService, install } = await load();
      const manager = managerFor(home, flags.manager);
      const { path } = manager;
      const plan = planService(home, flags.env ?? []);
      if (plan.lost.length > 0) {
        const more = plan.lost.map((name) => `--env ${name}`).join(' ');
        note(
          err.yellow(`Agents under the service will not have ${plan.lost.join(', ')}. If they need that, add: ${more}`),
        );
      }
      if (flags.print) {
        const text = await manager.render(plan);
        return report(flags, { path, text }, () => print(text.trimEnd()));
      }
      const status = await install(home, manager, plan);
      await report(flags, { path, status }, () => print(`${oneLine(status.name)} is up, as a service: ${path}`));
      const advice = manager.advice();
      if (advice) note(err.yellow(advice));
    });

  command(service, 'uninstall', 'stop the service and remove it; the home stays')
    .addOption(managerOption())
    .action(async (_, self: Command) => {
      const flags = self.optsWithGlobals();
      const { managerFor, uninstall } = await load();
      const manager = managerFor(homeAt(), flags.manager);
      const removed = await uninstall(manager);
      await report(flags, { path: manager.path, removed }, () =>
        print(removed ? `Stopped the service, and removed ${manager.path}` : 'No service is installed for this home.'),
      );
    });
}
