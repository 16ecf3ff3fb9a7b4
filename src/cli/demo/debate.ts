import { out, print } from '../output.ts';
import type { DemoMesh } from './mesh.ts';
import { PROMPTS } from './script.ts';

/** The tour's step that shows a debate. */
export async function debate(mesh: DemoMesh): Promise<void> {
  print(`\n${out.bold('Get a second opinion that you can audit')}`);
  await mesh.run('laptop', 'debate', PROMPTS.debate);
}
