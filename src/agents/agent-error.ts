import { RpcError } from '../acp/wire-errors.ts';
import type { Launch } from '../base/builtin-settings.ts';
import type { Exit } from '../base/child.ts';
import { codeOf, type ErrorCode, MeshError } from '../base/errors.ts';
import type { Trouble } from './health.ts';
import type { Preset } from './preset.ts';
import { troubleOf } from './trouble.ts';

/** A failure that says something about the agent, and not only about one task. */
export class AgentTrouble extends MeshError {
  readonly trouble: Trouble;

  constructor(trouble: Trouble, ...rest: ConstructorParameters<typeof MeshError>) {
    super(...rest);
    this.trouble = trouble;
  }
}

/** How an agent is named in errors. */
export interface AgentLabel {
  /** NODE/AGENT */
  label: string;
  node: string;
  preset?: Preset;
  /** Set for the built-in agent. */
  builtin?: { launch: Launch; login: string };
  /** Hides secrets in what the agent printed. */
  redact(text: string): string;
}

/** A deployed container has no shell, and its config is written afresh at each start. Undefined on any other node. */
export function deployerRemedy(verb: 'login' | 'upgrade', options: string[] = [], first = ''): string | undefined {
  const name = process.env.ACPMESH_DEPLOYMENT;
  return name && `On the node that deployed it, ${first}run: acpmesh deployments ${[verb, name, ...options].join(' ')}`;
}

export function loginRemedy({ node, preset, builtin }: AgentLabel): string {
  if (builtin) return builtin.login;
  if (preset) return deployerRemedy('login') ?? `On ${node}, log in with: ${preset.login}`;
  return (
    deployerRemedy('upgrade', ['--env NAME'], 'export its key and ') ??
    `Log the agent in on ${node}, or give it its key under "env" in config.yaml.`
  );
}

export const withTail = (message: string, tail: string): string =>
  tail === '' ? message : `${message} Its last output:\n${tail}`;

export const startFailure = (code: ErrorCode, message: string): AgentTrouble =>
  new AgentTrouble({ kind: 'failing' }, code, message);

export function exitError(agent: AgentLabel, program: string, { summary, spawnError }: Exit, tail: string): MeshError {
  if (!spawnError) return new MeshError('agent_exited', withTail(`${agent.label} ${summary}.`, agent.redact(tail)));
  return missingProgram(
    agent,
    program,
    codeOf(spawnError) === 'ENOENT' ? 'was not found' : `cannot be run (${codeOf(spawnError)})`,
  );
}

export function missingProgram({ label, node, preset }: AgentLabel, program: string, why: string): AgentTrouble {
  const remedy = preset
    ? `Install it there with: npm install -g ${preset.package}`
    : 'Check that it is installed and executable, or correct config.yaml there.';
  return startFailure('agent_missing', `${label} cannot start: "${program}" ${why} on ${node}. ${remedy}`);
}

/** What an agent's JSON-RPC error means for the caller. Its code and data are kept. */
export function translate(agent: AgentLabel, error: unknown): unknown {
  if (!(error instanceof RpcError)) return error;
  const data = error.data === undefined ? undefined : redactValue(agent, error.data);
  const more = { rpcCode: error.code, data };
  const detail = [error.message, data?.details ?? data?.message].filter((part) => typeof part === 'string');
  const said = agent.redact([...new Set(detail)].join(': ')).slice(0, 2000);
  const trouble = troubleOf(error);
  if (trouble?.kind === 'logged-out') {
    return new AgentTrouble(
      trouble,
      'logged_out',
      `${agent.label} is not logged in (${said}). ${loginRemedy(agent)}`,
      more,
    );
  }
  if (trouble) return new AgentTrouble(trouble, 'rate_limited', `${agent.label} is rate-limited: ${said}`, more);
  return new MeshError('agent_error', `${agent.label} failed: ${said}`, more);
}

const redactValue = ({ redact }: AgentLabel, value: unknown) =>
  JSON.parse(JSON.stringify(value, (_, inner: unknown) => (typeof inner === 'string' ? redact(inner) : inner)));
