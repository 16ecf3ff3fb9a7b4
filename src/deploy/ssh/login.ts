import type { Duplex } from 'node:stream';
import ssh2, { type AnyAuthMethod, type Prompt } from 'ssh2';
import { abortable } from '../../base/async.ts';
import { MeshError, systemReason } from '../../base/errors.ts';
import type { Prompter, Question } from '../prompter.ts';
import type { SshConfig } from './config.ts';
import { algorithmsFor, fingerprintOf, isOnRecord, knownKeys, record } from './host-keys.ts';
import { type AskSecret, Keyring, TRIES } from './keys.ts';

export const KEEPALIVE_MS = 4000;

export interface Trust {
  prompter: Prompter;
  /** Fingerprints of unknown keys to accept. */
  hostKeys: string[];
  /** Takes each unknown key that was accepted. Without it, known_hosts is left alone too. */
  learned?(fingerprint: string): void;
}

/** Checks the host's key, and only then logs in. The time limit does not count waits for a person. */
export async function logIn(config: SshConfig, open: () => Promise<Duplex>, trust: Trust, signal: AbortSignal) {
  const { alias, host, port, user, timeoutMs } = config;
  const where = alias === host ? `${host}:${port}` : `${alias} (${host}:${port})`;
  const failed = new AbortController();
  const ended = AbortSignal.any([signal, failed.signal]);
  const fail = (error: unknown) => failed.abort(error);
  let asking = false;
  const timer = setTimeout(() => {
    if (!asking)
      fail(
        new MeshError(
          'timeout',
          `SSH on ${where} did not answer within ${timeoutMs / 1000} s. Check the host and its firewall.`,
        ),
      );
  }, timeoutMs);
  const ask = async (question: Question, rejected?: string) => {
    asking = true;
    const answer = await trust.prompter.ask(question, ended, rejected);
    asking = false;
    if (!ended.aborted) timer.refresh();
    return answer;
  };
  const askSecret: AskSecret = (text, rejected) => ask({ kind: 'secret', text }, rejected);
  const unreachable = (error: unknown) =>
    error instanceof MeshError
      ? error
      : new MeshError(
          'ssh_unreachable',
          `Cannot reach SSH on ${where}: ${systemReason(error)}. Check with: ssh ${alias}`,
        );

  const client = new ssh2.Client();
  let opening: Promise<Duplex> | undefined;
  try {
    const [known, keyring] = await abortable(
      Promise.all([knownKeys(config), new Keyring(config, askSecret).load()]),
      ended,
    );
    let accepted: Buffer | undefined;
    const checkKey = async (key: Buffer) => {
      // The keys are exchanged again on a long connection.
      if (accepted?.equals(key) || isOnRecord(config, known, key)) return;
      const fingerprint = fingerprintOf(key);
      const text = `${where} is new. Its host key is ${fingerprint}. Trust it?`;
      const named = trust.hostKeys.some((given) => given.startsWith(fingerprint));
      if (!named && (accepted || trust.hostKeys.length > 0 || (await ask({ kind: 'confirm', text })) !== 'yes')) {
        const what = trust.hostKeys.length > 0 ? 'is not one that was named' : 'is not known';
        throw new MeshError(
          'host_key',
          `The host key of ${where} ${what}. If it is right, add: --host-key ${fingerprint}`,
        );
      }
      if (trust.learned) record(config, key);
      trust.learned?.(fingerprint);
    };
    const next = loginMethods(config, keyring, askSecret);
    const refused = () => {
      const advice = keyring.remarks.join(' ') || `Check with: ssh ${alias}`;
      return new MeshError('ssh_login', `${where} refused the login as ${user}. ${advice}`);
    };

    opening = open();
    const sock = await abortable(opening, ended);
    const ready = new Promise((resolve) => client.once('ready', () => resolve(undefined)));
    client.on('error', (error) => error.level !== 'agent' && fail(error));
    client.on('close', () => fail(new Error('the connection was closed')));
    client.connect({
      sock,
      username: user,
      readyTimeout: 0,
      // Only to make the host speak. Silence is measured elsewhere, since a ping can wait long behind an upload.
      keepaliveInterval: KEEPALIVE_MS,
      keepaliveCountMax: Number.MAX_SAFE_INTEGER,
      algorithms: { serverHostKey: algorithmsFor(known) },
      // Both must return nothing: ssh2 takes a promise for a yes.
      hostVerifier(key: Buffer, verify: (valid: boolean) => void) {
        checkKey(key).then(
          () => {
            accepted = key;
            if (!ended.aborted) verify(true);
          },
          (error: unknown) => {
            fail(error);
            sock.destroy();
          },
        );
      },
      authHandler(offered, _, use) {
        next(offered).then((method) => (method && !ended.aborted ? use(method) : fail(refused())), fail);
      },
    });
    await abortable(ready, ended);
    return { client, sock };
  } catch (error) {
    fail(error);
    void opening?.then((sock) => sock.destroy(), fail);
    throw unreachable(error);
  } finally {
    clearTimeout(timer);
  }
}

/** Returns a function that picks the next way to log in, among those that the host still offers. */
function loginMethods({ user: username, alias, methods }: SshConfig, agent: Keyring, ask: AskSecret) {
  const left: Record<string, number> = { publickey: 1, 'keyboard-interactive': TRIES, password: TRIES };
  const given = new Map<string, string>();
  const answer = async (method: string, text: string) => {
    const said = await ask(text, given.get(text));
    if (said === undefined) left[method] = 0;
    else given.set(text, said);
    return said;
  };
  const prompt = async (_: string, __: string, ___: string, prompts: Prompt[], finish: (answers: string[]) => void) => {
    const answers: string[] = [];
    for (const { prompt: text } of prompts) {
      answers.push((await answer('keyboard-interactive', `(${username}@${alias}) ${text.trim()}`)) ?? '');
    }
    finish(answers);
  };
  return async function next(offered: string[] | null): Promise<AnyAuthMethod | undefined> {
    if (offered === null) return { type: 'none', username };
    const method = methods.find((one) => offered.includes(one) && left[one]);
    if (method === undefined) return undefined;
    left[method] = (left[method] ?? 1) - 1;
    if (method === 'publickey') return { type: 'agent', username, agent };
    if (method === 'keyboard-interactive') return { type: method, username, prompt };
    const password = await answer(method, `Password for ${username}@${alias}:`);
    if (password !== undefined) return { type: 'password', username, password };
    agent.remarks.push('It also takes a password, which can be given on a terminal.');
    return next(offered);
  };
}
