import * as z from 'zod';
import { MeshError } from '../../base/errors.ts';
import { Changes, JobResult } from '../../deploy/request.ts';
import { resultOf, tool } from './tool.ts';
import { WAIT_SECONDS } from './waiting.ts';

/** It takes no variable, image or config, so a model can neither leak a key nor choose what runs. */
export const deployRemote = tool({
  title: 'Deploy a node',
  description:
    'Start a worker node in a container on one of the SSH hosts that the user has allowed, or check the one that is there. ' +
    `Returns within ${WAIT_SECONDS} s. If it is not done by then, call again with the same host and the job.`,
  input: z.object({
    host: z.string().describe('One of the allowed hosts'),
    agents: Changes.shape.agents.describe('The agents to install. The user logs them in afterwards'),
    job: z.string().optional().describe('Goes on waiting for an earlier call'),
  }),
  output: JobResult,
  annotations: { readOnlyHint: false, destructiveHint: true, idempotentHint: true, openWorldHint: true },
  async run({ host, agents, job: earlier }, { invoke, terms }) {
    const { hosts } = await invoke('scope', terms);
    if (!hosts.includes(host))
      throw new MeshError('forbidden', `"deploy.hosts" in config.yaml allows only: ${hosts.join(', ') || 'none'}`);
    const job = earlier ?? (await invoke('deploy', { hosts: [host], agents, shell: { detach: true } })).job;
    const result = await invoke('deployWait', { job, timeout: WAIT_SECONDS });
    const lines = result.deployments.map(({ name, result: outcome, error, notes }) =>
      [`${name}: ${outcome}.`, error?.message ?? [], notes].flat().join(' '),
    );
    const text = result.done ? lines.join('\n') : `It goes on. Call deploy_remote again with the job ${job}.`;
    return { ...resultOf(text, result), isError: result.deployments.some(({ error }) => error) };
  },
});
