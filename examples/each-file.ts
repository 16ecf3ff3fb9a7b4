// Asks one question about many files, over the whole pool at once.   each-file.ts QUESTION FILE...
import { readFile } from 'node:fs/promises';
import { connect, MeshError } from 'acpmesh';

const [question, ...files] = process.argv.slice(2);
const mesh = await connect();

async function ask(file: string): Promise<string> {
  try {
    const prompt = `${question}\n\n${await readFile(file, 'utf8')}`;
    const task = await mesh.wait(await mesh.delegate({ prompt, policy: 'lowest-load', permissions: 'deny-all' }));
    return task.error?.message ?? task.text;
  } catch (error) {
    if (error instanceof MeshError) return `Not started (${error.code}): ${error.message}`;
    throw error;
  }
}

await Promise.all(files.map(async (file) => console.log(`## ${file}\n${await ask(file)}\n`)));
mesh.close();
