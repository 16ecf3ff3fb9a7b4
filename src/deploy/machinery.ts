// Everything that needs ssh2 or dockerode, as one module that is loaded on first use.
export { Command } from './commands.ts';
export { diagnose } from './diagnosis.ts';
export { Supervisor } from './supervisor.ts';
