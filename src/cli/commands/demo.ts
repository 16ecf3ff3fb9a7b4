import { type Command, InvalidArgumentError } from 'commander';
import { PRESET_NAMES } from '../../agents/preset.ts';
import { withExamples } from '../arguments.ts';
import { EXIT } from '../exit-codes.ts';
import { print } from '../output.ts';

function presetNames(text: string): string[] {
  const names = text.toLowerCase().split(',');
  if (names.every((name) => (PRESET_NAMES as readonly string[]).includes(name))) return names;
  throw new InvalidArgumentError(`Choose from ${PRESET_NAMES.join(', ')}.`);
}

export function addDemoCommand(program: Command): void {
  const demo = program
    .command('demo')
    .description('tour a three-node mesh on this machine, with no account and no network')
    .option('--agents <presets>', 'use real agents, under your own logins', presetNames)
    .option('--ui', 'then keep the mesh up and open its web page, until Ctrl-C');
  withExamples(demo, ['acpmesh demo --ui', 'acpmesh demo --agents claude,codex']).action(
    async ({ agents = [], ui }: { agents?: string[]; ui?: boolean }) => {
      const [{ DemoMesh }, { tour }] = await Promise.all([import('../demo/mesh.ts'), import('../demo/tour.ts')]);
      const mesh = new DemoMesh(agents);
      const interrupted = new Promise<void>((resolve) => {
        for (const signal of ['SIGINT', 'SIGTERM', 'SIGHUP']) process.on(signal, () => resolve());
        process.stdout.removeAllListeners('error').on('error', () => resolve());
      });
      print(
        `Three real nodes on loopback, with ${agents.length > 0 ? 'your real agents' : 'scripted agents that use no model'}.`,
      );
      try {
        if ((await Promise.race([tour(mesh), interrupted.then(() => 'interrupted')])) === 'interrupted')
          process.exitCode = EXIT.interrupted;
        else if (ui)
          await Promise.race([(await import('../demo/page.ts')).showPage(mesh, agents.length === 0), interrupted]);
      } finally {
        await mesh.stop();
      }
      print('\nThe demo has cleaned up. To start for real: acpmesh up');
    },
  );
}
