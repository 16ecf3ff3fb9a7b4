import { ignore } from '../../base/async.ts';
import { out, print } from '../output.ts';
import type { DemoMesh } from './mesh.ts';
import { PROMPTS } from './script.ts';

/** Opens the web page on the mesh that the tour left, with a request to approve, and keeps the process alive. */
export async function showPage(mesh: DemoMesh, scripted: boolean): Promise<never> {
  print(`\n${out.bold('See it all in a browser')}`);
  await mesh.quietly('laptop', 'delegate', '--to', 'gpu', '--detach', PROMPTS.command);
  await mesh.run('laptop', 'ui');
  if (scripted) print('\nThese agents know only the prompts above. For real ones: acpmesh demo --ui --agents claude');
  print(`For another link: ACPMESH_HOME=${mesh.home('laptop')} acpmesh ui`);
  print('The mesh stays up until you press Ctrl-C.');
  return new Promise(() => setInterval(ignore, 3_600_000));
}
