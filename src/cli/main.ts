#!/usr/bin/env node
import { Command, CommanderError } from 'commander';
import { problemOf } from '../base/errors.ts';
import { VERSION } from '../base/version.ts';
import { withExamples } from './arguments.ts';
import { addAgentCommand, addAnswerCommand } from './commands/agent.ts';
import { addCompletionCommand } from './commands/completion.ts';
import { addDebateCommand } from './commands/debate.ts';
import { addDemoCommand } from './commands/demo.ts';
import { addDeployCommands } from './commands/deploy.ts';
import { addDoctorCommand } from './commands/doctor.ts';
import { addMeshCommands } from './commands/mesh.ts';
import { addNodeCommands } from './commands/node.ts';
import { addReportCommands } from './commands/reports.ts';
import { addResultCommands } from './commands/results.ts';
import { addServiceCommands } from './commands/service.ts';
import { addSkillCommands } from './commands/skills.ts';
import { addStdioCommands } from './commands/stdio.ts';
import { addTaskCommands } from './commands/tasks.ts';
import { addUiCommand } from './commands/ui.ts';
import { addWorkCommands } from './commands/work.ts';
import { EXIT, exitCodeOfError } from './exit-codes.ts';
import { err, note, print, printJson } from './output.ts';
import { plain, toJson } from './text.ts';

const program = new Command('acpmesh')
  .description('One pool of coding agents across your machines.')
  .version(VERSION)
  .option('--json', 'print one JSON document')
  .enablePositionalOptions()
  .exitOverride()
  .configureOutput({ outputError: () => {} })
  .hook('preSubcommand', (_, subcommand) => void (program.opts().json && subcommand.setOptionValue('json', true)));

addNodeCommands(program.commandsGroup('This node:'));
addSkillCommands(program);
addDoctorCommand(program);
addServiceCommands(program);
addUiCommand(program);
addMeshCommands(program.commandsGroup('The mesh:'));
addDeployCommands(program);
addWorkCommands(program.commandsGroup('Sending work:'));
addDebateCommand(program);
addTaskCommands(program.commandsGroup('Tasks:'));
addAnswerCommand(program);
addResultCommands(program);
addReportCommands(program);
addStdioCommands(program.commandsGroup('For other programs:'));
addAgentCommand(program);
addCompletionCommand(program);
addDemoCommand(program.commandsGroup('Trying it out:'));
program.helpCommand(true);
withExamples(program, [
  'acpmesh up                                  on each machine',
  'acpmesh invite | ssh gpu acpmesh join -     pair two of them',
  'acpmesh delegate --to gpu/claude "Fix the flaky test"',
]);

function fail(thrown: unknown): number {
  if (thrown instanceof CommanderError && thrown.exitCode === 0) return EXIT.ok;
  if (thrown instanceof CommanderError && thrown.code === 'commander.help') return EXIT.usage;
  const named = program.commands.find((known) => known.name() === program.args[0])?.name();
  const error =
    thrown instanceof CommanderError
      ? {
          code: 'usage',
          message: `${thrown.message.replace(/^error: /, '')}\nSee: acpmesh ${named ? `${named} ` : ''}--help`,
        }
      : problemOf(thrown);
  const flags = process.argv.slice(0, process.argv.includes('--') ? process.argv.indexOf('--') : undefined);
  if (flags.includes('--json')) printJson({ error });
  else if (flags.includes('--ndjson')) print(toJson({ type: 'error', error }));
  else note(`${err.red('error:')} ${plain(error.message)}`);
  return exitCodeOfError(error.code);
}

// A reader that has seen enough, such as `head`, is no failure, and the task goes on.
process.stdout.on('error', () => process.exit(EXIT.ok));
process.stderr.on('error', () => {});

await program.parseAsync().catch((error: unknown) => {
  process.exitCode = fail(error);
});
await Promise.all([process.stdout, process.stderr].map((stream) => new Promise((done) => stream.write('', done))));
process.exit();
