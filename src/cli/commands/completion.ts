import { Argument, type Command } from 'commander';
import { withExamples } from '../arguments.ts';
import { SCRIPTS } from '../completion-scripts.ts';
import { print } from '../output.ts';

export function addCompletionCommand(program: Command): void {
  const completion = program
    .command('completion')
    .description("print a shell's script for completing commands, targets and task ids")
    .addArgument(new Argument('<shell>').choices(Object.keys(SCRIPTS)))
    .action((shell: keyof typeof SCRIPTS) => print(SCRIPTS[shell]));
  withExamples(completion, [
    'eval "$(acpmesh completion bash)"    in ~/.bashrc',
    'eval "$(acpmesh completion zsh)"     in ~/.zshrc, after compinit',
    'acpmesh completion fish > ~/.config/fish/completions/acpmesh.fish',
  ]);

  program.command('__complete [words...]', { hidden: true }).action(async (words: string[]) => {
    for (const line of await (await import('../candidates.ts')).complete(program, words)) print(line);
  });
}
