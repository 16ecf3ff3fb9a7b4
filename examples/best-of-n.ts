// Has every machine try a change, and makes a branch of the smallest that passes.   best-of-n.ts PROMPT CHECK
import { connect } from 'acpmesh';

const [prompt = 'Fix the failing test', check = 'npm test'] = process.argv.slice(2);
const cwd = process.cwd();
const mesh = await connect();
const { id, winner, results = [] } = await mesh.wait(await mesh.fanout({ prompt, check, cwd, ask: false }));
for (const result of results) console.log(`${result.peer}: ${result.check?.passed ? 'passed' : 'did not pass'}`);
if (winner) console.log(`Made ${(await mesh.apply({ id, cwd, branch: `best/${id}` })).branch}`);
else process.exitCode = 1;
mesh.close();
