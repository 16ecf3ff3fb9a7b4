import { hostname } from 'node:os';
import * as z from 'zod';
import { AgentConfig, Seconds, Tags, Text } from '../agents/agent-config.ts';
import { DebateConfig } from '../debate/config.ts';
import { DeployConfig } from '../deploy/request.ts';
import { Address } from '../mesh/addresses.ts';
import { NodeName } from '../mesh/records.ts';
import { PoolConfig } from '../pool/route.ts';
import { PermissionPolicy } from '../tasks/task.ts';

const endpoint = (host: string, port: number) =>
  z.strictObject({
    host: z
      .union([z.ipv4(), z.ipv6(), z.literal('localhost')], 'Expected an IP address')
      .default(host)
      .overwrite((given) => (given === 'localhost' ? '127.0.0.1' : given)),
    port: z.int().min(0).max(65_535).default(port).describe('0 picks a free port and keeps it'),
  });

export const isLoopback = (host: string): boolean => host.startsWith('127.') || host === '::1';

const AgentName = z
  .string()
  .regex(/^[\p{L}\p{N}][\p{L}\p{N}._-]{0,63}$/u, 'A name is up to 64 letters, digits, ".", "_" or "-"');

export const Config = z.strictObject({
  version: z.literal(1, 'This file is for a newer acpmesh').default(1).describe('The version of this format'),
  name: Text.pipe(NodeName)
    .prefault(() => hostname().replace(/\.local$/, ''))
    .describe('Default: the host name'),
  listen: endpoint('0.0.0.0', 7420).prefault({}).describe('Where peers link to this node'),
  http: endpoint('127.0.0.1', 7421)
    .extend({
      tls: z
        .strictObject({ cert: z.string(), key: z.string() })
        .optional()
        .describe('PEM files, relative to the home. Needed for any host but loopback'),
    })
    .refine(({ host, tls }) => tls || isLoopback(host), {
      path: ['host'],
      error: 'Off loopback, HTTP needs TLS: add "tls: { cert: FILE, key: FILE }"',
    })
    .prefault({})
    .describe('The HTTP server'),
  mdns: z.boolean().default(true).describe('Announce this node, and find others, on the local network'),
  relay: z.boolean().default(false).describe('Carry links for members that cannot reach each other'),
  peers: z.array(Address).max(1000).default([]).describe('Address hints, for networks without mDNS'),
  tags: Tags.default([]).describe("Labels for `--tag`, given to all of this node's agents"),
  permissions: PermissionPolicy.default('approve-all').describe('The most that a caller or a person may approve here'),
  agents: z
    .record(AgentName, AgentConfig)
    .refine((agents) => Object.keys(agents).length <= 200, 'At most 200 agents')
    .optional()
    .describe('The first is the default. Without this key, the node offers those that it finds installed'),
  pools: z.record(z.string(), PoolConfig).default({}).describe('Named sets of targets, for `--pool`'),
  dirs: z
    .record(z.string(), z.string())
    .default({})
    .describe('Directories that tasks may run in, in place, by the name given to `--dir`'),
  maxTreeMiB: z.int().min(1).default(2048).describe('The most that one tree or result may bring, history included'),
  debate: DebateConfig.prefault({}).describe('Debates that this node leads'),
  deploy: DeployConfig.prefault({}).describe('Deployments from this node'),
  workDir: z.string().optional().describe('Where tasks run. Default: beside the home, with "-work" added to its name'),
  keepDays: z.number().positive().default(30).describe('Days after which an ended task and its files are deleted'),
  stopGrace: Seconds.or(z.literal(0))
    .default(10)
    .describe('Seconds that running turns get to finish when the node stops'),
});
export type Config = z.infer<typeof Config>;
