import * as z from 'zod';
import type { HostedAgent } from '../../agents/hosted-agent.ts';
import { presets } from '../../agents/presets.ts';
import { poll } from '../../base/async.ts';
import { codeOf, messageOf } from '../../base/errors.ts';
import { MAX_SECONDS } from '../../base/limits.ts';
import { VERSION } from '../../base/version.ts';
import { YamlFile } from '../../base/yaml-file.ts';
import type { Command } from '../../deploy/commands.ts';
import { staleNode } from '../../deploy/deployments.ts';
import { Progress } from '../../deploy/job.ts';
import { agentsOf } from '../../deploy/plan.ts';
import {
  Access,
  AgentChecks,
  Changes,
  DeploymentView,
  JobResult,
  MAX_HOSTS,
  type NodeConfig,
  type Outcome,
  Shell,
  Target,
} from '../../deploy/request.ts';
import { NodeName } from '../../mesh/records.ts';
import { Config } from '../config.ts';
import { withTrialRequest } from '../doctor/trial.ts';
import { type Context, operation } from '../operation.ts';
import { Nothing } from './node.ts';

/** Long enough for whoever drained this node to stop it. */
const STAY_DRAINED_MS = 60_000;

const Named = z.object({ name: z.string() });
const OfJob = z.object({ job: z.string().max(64) });
const Caller = z.object({ shell: Shell.prefault({}) });

const Wanted = Changes.extend({
  ...Caller.shape,
  config: z.object({ name: z.string(), text: z.string() }).optional().describe("The node's config file"),
  version: z.string().optional().describe("The caller's version of acpmesh, which must be the one that is shipped"),
});

function changesOf({ config, version = VERSION, shell: _, ...changes }: z.infer<typeof Wanted>): Changes {
  if (version !== VERSION) throw staleNode();
  const file = config && new YamlFile(config.name, config.text);
  file?.parse(Config, ['agents']);
  return { ...changes, config: file?.parse(z.custom<NodeConfig>(), ['agents']) };
}

const command = ({ node, call }: Context, shell: Shell, work: (command: Command) => Promise<Outcome[]>) =>
  node.deployments.run(shell, call.signal, work);

/** Opens a session and closes it again, which costs no tokens. */
async function checkAgent(agent: HostedAgent, workDir: string, signal: AbortSignal) {
  try {
    // Whatever was known may be from before a login.
    if (agent.card().health === 'logged-out') agent.succeeded(0);
    await withTrialRequest(workDir, signal, async (request) => (await agent.open(request)).close());
    return agent.card();
  } catch (error) {
    agent.failed(error, Date.now());
    const accountTrouble = codeOf(error) === 'logged_out' || codeOf(error) === 'rate_limited';
    return accountTrouble
      ? agent.card()
      : { name: agent.name, health: 'failing', problem: messageOf(error).slice(0, 4000) };
  }
}

export const deployOperations = {
  deploy: operation({
    summary: 'Run nodes in containers on SSH hosts, or bring those that are there up to date',
    access: 'owner',
    input: Wanted.extend({
      hosts: z.array(Target).min(1).max(MAX_HOSTS),
      name: z.string().trim().max(200).pipe(NodeName).optional().describe("Default: the host's name"),
      replicas: z.int().min(1).max(50).optional().describe('Default: those that are there, or 1'),
      sshConfig: z.string().optional().describe('An absolute path. Default: ~/.ssh/config'),
      socket: z
        .string()
        .regex(/^\/\P{Cc}+$/u, 'Expected an absolute path')
        .optional()
        .describe("The engine's socket on the host"),
    }),
    output: JobResult,
    run({ hosts, name, replicas, sshConfig, socket, ...wanted }, context) {
      const changes = changesOf(wanted);
      return command(context, wanted.shell, (run) => run.deploy({ hosts, name, replicas, sshConfig, socket }, changes));
    },
  }),

  deployments: operation({
    summary: 'What this node has deployed, with its live state',
    access: 'owner',
    input: Caller.extend({ diagnose: z.boolean().default(false).describe('Ask the hosts of offline nodes, over SSH') }),
    output: z.object({ deployments: z.array(DeploymentView) }),
    run: async ({ shell, diagnose }, { node: { deployments } }) => ({
      deployments: diagnose ? await deployments.diagnose(shell.sshAgent) : deployments.list(),
    }),
  }),

  upgradeDeployment: operation({
    summary: "Replace a deployment's container, and roll back if the new one is unhealthy",
    access: 'owner',
    input: Wanted.extend(Named.shape),
    output: JobResult,
    run({ name, ...wanted }, context) {
      const changes = changesOf(wanted);
      return command(context, wanted.shell, (run) => run.upgrade(name, changes));
    },
  }),

  connectDeployment: operation({
    summary: "Start a deployment's container if it has stopped, restore its link, and check its agents",
    access: 'owner',
    input: Caller.extend(Named.shape),
    output: JobResult,
    run: ({ name, shell }, context) => command(context, shell, (run) => run.connect(name)),
  }),

  removeDeployment: operation({
    summary: "Remove a deployment's container and its node",
    access: 'owner',
    input: Caller.extend({
      ...Named.shape,
      purge: z.boolean().default(false).describe('Delete its volume too'),
      force: z.boolean().default(false).describe('Forget it even if its host cannot be reached'),
    }),
    output: JobResult,
    run: ({ name, shell, ...how }, context) => command(context, shell, (run) => run.remove(name, how)),
  }),

  deploymentAccess: operation({
    summary: "How to reach a deployment's container, for its log or a login",
    access: 'owner',
    input: Named,
    output: Named.extend({
      id: z.string(),
      revision: z.string(),
      access: Access,
      logins: z.record(z.string(), z.array(z.string())),
    }),
    run({ name }, { node }) {
      const { id, access, live } = node.deployments.store.live(name);
      const logins = Object.entries(agentsOf(live.spec)).flatMap(([agent, { preset }]) => {
        // Its usual login waits for a browser on the same machine.
        const more = preset === 'codex' ? ['--device-auth'] : [];
        return preset ? [[agent, [...presets[preset].login.split(' '), ...more]]] : [];
      });
      return { name, id, revision: live.id, access, logins: Object.fromEntries(logins) };
    },
  }),

  deployWait: operation({
    summary: "Wait for a detached job's result",
    access: 'owner',
    input: OfJob.extend({ timeout: z.number().min(0).max(MAX_SECONDS).default(MAX_SECONDS).describe('Seconds') }),
    output: JobResult,
    run: ({ job, timeout }, { node, call }) => node.deployments.wait(job, timeout, call.signal),
  }),

  deployProgress: operation({
    summary: "Wait for a change in a job's rows, or for a question",
    access: 'owner',
    input: OfJob.extend({ after: z.int().min(0).default(0) }),
    output: Progress,
    run: ({ job, after }, { node, call }) => node.deployments.job(job).progress(after, call.signal),
  }),

  deployAnswer: operation({
    summary: 'Answer a job\'s question: "yes" to confirm, or the secret',
    access: 'owner',
    input: OfJob.extend({ question: z.int(), answer: z.string().max(10_000).optional() }),
    output: Nothing,
    run({ job, question, answer }, { node }) {
      node.deployments.job(job).answer(question, answer);
      return {};
    },
  }),

  deployCancel: operation({
    summary: 'Stop a job. Its operation returns once what it began is undone',
    access: 'owner',
    input: OfJob,
    output: Nothing,
    run({ job }, { node }) {
      node.deployments.job(job).cancel();
      return {};
    },
  }),

  // A deploying node calls the last two inside the container, whose version may be another.

  checkAgents: operation({
    summary: "Start each of this node's agents once, and report on them",
    access: 'owner',
    input: Nothing,
    output: AgentChecks,
    async run(_, { node: { agents, config }, call }) {
      const checked = [];
      for (const { name } of agents.cards())
        checked.push(await checkAgent(agents.get(name), config.workDir, call.signal));
      return { agents: checked };
    },
  }),

  finishTurns: operation({
    summary: 'Take no new work, and wait for running turns. A node that is not stopped soon after takes work again',
    access: 'owner',
    input: z.object({ seconds: z.number().min(0).max(MAX_SECONDS) }),
    output: z.object({ busy: z.int() }),
    async run({ seconds }, { node: { agents, mesh }, call }) {
      const busy = () => agents.cards().reduce((sum, { running, queued }) => sum + running + queued, 0);
      agents.refuseWork();
      await poll(seconds * 1000, () => call.signal.aborted || busy() === 0);
      setTimeout(
        () => {
          for (const { name } of agents.cards()) agents.get(name).refusing = false;
          mesh.publish();
        },
        call.signal.aborted ? 0 : STAY_DRAINED_MS,
      );
      return { busy: busy() };
    },
  }),
};
