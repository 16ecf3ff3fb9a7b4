import PQueue from 'p-queue';
import { loginRemedy } from '../../agents/agent-error.ts';
import type { HostedAgent } from '../../agents/hosted-agent.ts';
import { within } from '../../base/async.ts';
import { codeOf, messageOf } from '../../base/errors.ts';
import { ago, duration } from '../../base/figures.ts';
import type { Services } from '../services.ts';
import { type Finding, failed, ok, unverified, warning } from './check.ts';
import { withTrialRequest } from './trial.ts';

/** An agent may say that it is logged out just after it has opened the session. */
const NOTICE_MS = 1000;
/** How long a turn that worked vouches for the login. */
const PROOF_MS = 3_600_000;

/** A real agent takes hundreds of megabytes, however many people run the doctor. */
const trials = new PQueue({ concurrency: 2 });

/** Starts a process of its own and opens a session, but sends no prompt. It takes no slot. */
async function tryAgent(agent: HostedAgent, workDir: string, signal: AbortSignal): Promise<Finding[]> {
  const notice = Promise.withResolvers<{ kind: string; reason: string }>();
  const { agent: identity, source, fault } = agent.trial(({ kind }, reason) => notice.resolve({ kind, reason }));
  const remedy = loginRemedy(identity);
  const loggedOut = (message: string) => failed('login', message.replace(remedy, '').trim(), remedy);
  const broken = (error: unknown) =>
    failed(
      'agent',
      messageOf(error),
      `On ${identity.node}, see "agents.${agent.name}" in config.yaml, and: acpmesh logs`,
    );
  if (fault) return [broken(fault)];
  if (agent.config.program) return [ok('agent', 'The program is installed. It was not run')];

  return withTrialRequest(workDir, signal, async (request) => {
    const began = Date.now();
    try {
      await source.open(request);
      const started = ok('agent', `Started and opened a session in ${duration(Date.now() - began)}`);
      const told = await within(NOTICE_MS, notice.promise);
      return [started, told?.kind === 'logged-out' ? loggedOut(told.reason) : fromHistory(agent, remedy, told?.reason)];
    } catch (error) {
      if (codeOf(error) === 'rate_limited') return [limited(messageOf(error))];
      return [codeOf(error) === 'logged_out' ? loggedOut(messageOf(error)) : broken(error)];
    } finally {
      await source.stop();
    }
  });
}

const limited = (message: string) => warning('login', message, 'Wait for the limit to reset, or raise the quota.');

/** A session that opens proves no login: some agents find out only at the first prompt. */
function fromHistory(agent: HostedAgent, remedy: string, quota: string | undefined): Finding {
  const { health, problem = '' } = agent.card();
  const prove = `acpmesh delegate --to ${agent.label} --no-workspace "Say ok"`;
  if (quota !== undefined || health === 'rate-limited') return limited(quota ?? problem);
  if (health === 'logged-out') {
    return failed('login', 'Its login was refused when it was last used', `${remedy}\nThen prove it with: ${prove}`);
  }
  if (Date.now() - agent.workedAt < PROOF_MS) return ok('login', `A turn got through ${ago(agent.workedAt)}`);
  return unverified('login', 'Only a prompt could prove it', `To spend one: ${prove}`);
}

export async function checkAgents({ agents, config }: Services, signal: AbortSignal): Promise<Finding[]> {
  const names = agents.cards().map(({ name }) => name);
  const hints = agents.hints.map((hint) => {
    const [, message = hint, remedy = ''] = /^(.*?)\.\s(.*)$/s.exec(hint) ?? [];
    return warning('agent', message, remedy);
  });
  const found = await Promise.all(
    names.map(async (name) => {
      const agent = agents.get(name);
      const findings = await trials.add(async () => (signal.aborted ? [] : tryAgent(agent, config.workDir, signal)));
      return findings.map((finding) => ({ ...finding, agent: name }));
    }),
  );
  return [...found.flat(), ...hints];
}
