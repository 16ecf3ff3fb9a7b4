// npm runs this after an install in a checkout, before `npm pack`, and for an install from a git URL.
// In the last two the build tools may be missing, so this is plain JavaScript that can fetch them.
import { execSync } from 'node:child_process';
import { existsSync } from 'node:fs';

const run = (command) => execSync(command, { stdio: ['ignore', 2, 2] });

if (!existsSync('node_modules/esbuild')) run('npm ci --global=false --include=dev --ignore-scripts --prefix .');
run('npm run --silent --global=false --prefix . build');
