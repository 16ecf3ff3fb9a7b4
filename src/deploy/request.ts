import * as z from 'zod';
import { PRESET_NAMES } from '../agents/preset.ts';
import { MAX_SECONDS, MIB } from '../base/limits.ts';
import { AgentCard } from '../mesh/card.ts';

export const MAX_HOSTS = 100;

/** No character that a shell reads, since the user and the host end up in a ProxyCommand. */
export const TARGET =
  /^(?:ssh:\/\/)?(?:([\p{L}\p{N}_][\p{L}\p{N}_.@+-]*)@)?(?:\[([\da-f:.]+)\]|(\w[\w.+-]*))(?::(\d{1,5}))?$/iu;
export const Target = z
  .string()
  .max(300)
  .regex(TARGET, 'Expected [USER@]HOST[:PORT], an alias of your SSH config, or "local"');

export const DeployConfig = z.strictObject({
  hosts: z.array(Target).max(1000).default([]).describe('The hosts that agents may deploy to, through MCP'),
});

const Image = z
  .string()
  .max(400)
  .regex(/^[a-z\d]\w*(?:(?:[./:@]|-+)\w+)*$/i, 'Expected the name of an image, such as node:24-slim');

const VariableName = z
  .string()
  .max(200)
  .regex(/^[A-Za-z_]\w*$/, 'Expected the name of a variable')
  .refine((name) => !/^(HOME|PATH|ACPMESH_.*)$/.test(name), 'The container sets this variable itself');

export const Fingerprint = z.string().regex(/^SHA256:[A-Za-z\d+/]{43}=?$/, 'Expected a fingerprint such as SHA256:…');

/** What belongs to the shell that asks, since the node's own environment may be weeks old. */
export const Shell = z.object({
  job: z.string().max(64).optional().describe('Any new id, for deployProgress, deployAnswer and deployCancel'),
  detach: z.boolean().default(false).describe('Return at once, and go on without the caller'),
  interactive: z.boolean().default(false).describe("Whether someone answers the job's questions"),
  sshAgent: z.string().optional().describe("SSH_AUTH_SOCK. Default: the node's own"),
  hostKeys: z
    .array(Fingerprint)
    .max(MAX_HOSTS * 2)
    .default([])
    .describe('Unknown host keys to trust'),
});
export type Shell = z.infer<typeof Shell>;

/** Whatever is left out keeps the value that the deployment has. */
export const Changes = z.object({
  agents: z.array(z.enum(PRESET_NAMES)).max(20).optional(),
  env: z
    .record(
      VariableName,
      z
        .string()
        .max(100_000)
        .regex(/^[^\0]*$/),
      { error: (issue) => (issue.code === 'invalid_key' ? issue.issues[0]?.message : undefined) },
    )
    .refine((env) => Object.keys(env).length <= 100, 'At most 100 variables')
    .default({}),
  unsetEnv: z.array(VariableName).max(100).default([]),
  baseImage: Image.optional(),
  image: Image.optional().describe('A ready image, in place of a built one'),
  memory: z
    .int()
    .min(128 * MIB, 'At least 128m')
    .optional()
    .describe('Bytes'),
  cpus: z.number().min(0.01).max(1024).optional(),
  pids: z.int().min(64).max(4_000_000).optional(),
  port: z.int().min(1).max(65_535).optional().describe('The published port. Default: the first free one from 7430'),
  tunnel: z.boolean().optional().describe("Publish the port on the host's loopback only, and link through SSH"),
  drain: z.number().min(0).max(MAX_SECONDS).default(600).describe('Seconds to wait for running turns'),
  dryRun: z.boolean().default(false),
});
export type Changes = z.infer<typeof Changes> & { config?: NodeConfig };

/** A checked config file, with no defaults filled in. */
export type NodeConfig = Record<string, unknown> & {
  stopGrace?: number;
  agents?: Record<string, { preset?: (typeof PRESET_NAMES)[number]; command?: unknown; env?: object }>;
};

/** How to reach a deployment's engine. It holds no secret. */
export const Access = z.object({
  target: Target,
  sshConfig: z.string().optional(),
  sshAgent: z.string().optional(),
  hostKeys: z.array(z.string()),
  socket: z.string().optional(),
});
export type Access = z.infer<typeof Access>;

export const Outcome = z.object({
  name: z.string(),
  host: z.string(),
  result: z
    .enum(['created', 'updated', 'started', 'unchanged', 'removed', 'failed'])
    .describe('In a dry run, what would be'),
  id: z.string().optional().describe("The node's id"),
  image: z.string().optional(),
  changes: z.array(z.string()).default([]),
  notes: z.array(z.string()).default([]).describe('What is left to do, such as a login'),
  error: z.object({ code: z.string(), message: z.string() }).optional(),
});
export type Outcome = z.infer<typeof Outcome>;

export const JobResult = z.object({
  job: z.string(),
  done: z.boolean().describe('If not, pass `job` to deployWait'),
  deployments: z.array(Outcome),
});
export type JobResult = z.infer<typeof JobResult>;

export const DeploymentView = z.object({
  name: z.string(),
  host: z.string(),
  state: z.enum(['online', 'offline', 'stopped', 'missing', 'unreachable', 'changing', 'unfinished']),
  id: z.string().optional(),
  container: z.string(),
  image: z.string().optional(),
  version: z.string().optional(),
  address: z.string().optional(),
  via: z.enum(['relay', 'tunnel']).optional(),
  agents: z.array(AgentCard),
  env: z.array(z.string()).describe('The names of its variables'),
  problem: z.string().optional(),
});
export type DeploymentView = z.infer<typeof DeploymentView>;

export const AgentChecks = z.object({ agents: z.array(AgentCard.pick({ name: true, health: true, problem: true })) });
