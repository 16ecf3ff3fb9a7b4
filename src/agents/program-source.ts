import { promptText, textChunk } from '../acp/updates.ts';
import { Child, type ChildOptions, type Command } from '../base/child.ts';
import { MeshError } from '../base/errors.ts';
import { rolePrompt } from '../skills/role.ts';
import { type AgentLabel, exitError } from './agent-error.ts';
import type { NoiseLog } from './noise-log.ts';
import type { AgentSession, SessionRequest, SessionSource } from './session.ts';

interface Program extends Omit<ChildOptions, 'cwd'> {
  command: Command;
  agent: AgentLabel;
  noise: NoiseLog;
}

/** Runs once for each turn, with the prompt on stdin. Its only memory is the task's directory. */
function programSession(
  { command, agent, noise, ...options }: Program,
  { cwd, listener }: SessionRequest,
): AgentSession {
  let child: Child | undefined;
  return {
    id: 'program',
    alive: false,
    resumable: true,
    async configure({ model, mode }) {
      if (model ?? mode) throw new MeshError('usage', `${agent.label} is a plain program, with no models or modes.`);
    },
    async prompt(prompt, { role }) {
      const running = new Child(command, { ...options, cwd });
      child = running;
      const { stdin, stdout, stderr } = running.process;
      stdout.setEncoding('utf8').on('data', (text: string) => listener.update(textChunk(text), text.length));
      stderr.on('data', (text: string) => {
        listener.active();
        noise('stderr', text);
      });
      stdin.end((role ? rolePrompt(role) : '') + promptText(prompt));
      const exit = await running.exited;
      if (exit.code !== 0) throw exitError(agent, command[0], exit, running.stderrTail);
      return { stopReason: 'end_turn' };
    },
    cancel: () => void child?.stop(),
    close: async () => child?.stop(),
  };
}

export const programSource = (program: Program): SessionSource => ({
  accepts: ['resource'],
  open: async (request) => programSession(program, request),
  stop: async () => {},
});
