import type { Command } from 'commander';
import { shortId } from '../../base/ids.ts';
import { connect } from '../../client/client.ts';
import type { ModelFlags } from '../agent-launch.ts';
import { command, withExamples } from '../arguments.ts';
import { type Format, note, report } from '../output.ts';

export function addAgentCommand(program: Command): void {
  const agent = program
    .command('agent [name]')
    .description('be the built-in ACP agent on stdio, with no node')
    .option('--model <name>', 'the model to use')
    .option('--provider <name>', 'anthropic, google, openai or openai-compatible (default)')
    .option('--base-url <url>', "the model server's address");
  withExamples(agent, [
    'acpmesh agent           the first "model" agent of config.yaml, or a local model server',
    'acpmesh agent --base-url http://127.0.0.1:11434/v1 --model qwen3',
  ]).action(async (name: string | undefined, flags: ModelFlags) => {
    const [{ agentLaunch }, { serve }] = await Promise.all([
      import('../agent-launch.ts'),
      import('../../builtin/serve.ts'),
    ]);
    await serve(await agentLaunch(name, flags));
  });
}

export function addAnswerCommand(program: Command): void {
  command(program, 'answer <id> <text...>', "answer a task's open question", ['acpmesh answer 1a2b "Use Postgres"'])
    .option('--request <id>', 'answer this question (default: the oldest)')
    .action(async (id: string, words: string[], flags: Format & { request?: string }) => {
      const client = await connect();
      const request =
        flags.request ?? (await client.show({ id, text: false })).requests.find((one) => one.question)?.id;
      const task = await client.answer({ id, request, allow: true, text: words.join(' ') });
      await report(flags, task, () => note(`Answered. Follow it with: acpmesh attach ${shortId(task.id)}`));
    });
}
