import { createPrivateKey } from 'node:crypto';
import { promisify } from 'node:util';
import ssh2, { type ParsedKey, type SigningRequestOptions } from 'ssh2';
import { messageOf } from '../../base/errors.ts';
import { readText } from '../../base/files.ts';
import type { SshConfig } from './config.ts';

export const TRIES = 3;

/** `rejected` is an answer that did not work. Resolves with nothing if nobody answers. */
export type AskSecret = (text: string, rejected?: string) => Promise<string | undefined>;

interface Identity {
  key: ParsedKey;
  sign(data: Buffer, options: SigningRequestOptions): Promise<Buffer | undefined>;
}

function parse(data: string | Buffer, passphrase?: string): ParsedKey | undefined {
  try {
    // ssh2 reads the older PEM forms, but not PKCS#8.
    const pkcs8 = /^-+BEGIN (ENCRYPTED )?PRIVATE KEY/.test(String(data)) && createPrivateKey({ key: data, passphrase });
    const readable = pkcs8
      ? pkcs8.export({ type: pkcs8.asymmetricKeyType === 'rsa' ? 'pkcs1' : 'sec1', format: 'pem' })
      : data;
    const key = ssh2.utils.parseKey(readable, passphrase);
    return key instanceof Error ? undefined : key;
  } catch {
    return undefined;
  }
}

/** OpenSSH's own format has the public key, unencrypted, after three strings and a count. */
function publicPart(text: string): ParsedKey | undefined {
  const body = Buffer.from(/BEGIN OPENSSH PRIVATE KEY-+([^-]+)/.exec(text)?.[1] ?? '', 'base64');
  try {
    let at = 'openssh-key-v1\0'.length;
    for (let i = 0; i < 3; i++) at += 4 + body.readUInt32BE(at);
    return parse(body.subarray(at + 8, at + 8 + body.readUInt32BE(at + 4)));
  } catch {
    return undefined;
  }
}

/**
 * The keys of the user's agent and files, posing as one agent. That way, as with `ssh`, a passphrase is
 * asked for only once the host has said that it would take the key.
 */
export class Keyring extends ssh2.BaseAgent<ParsedKey> {
  /** Why some keys could not be used. */
  readonly remarks: string[] = [];
  readonly #config: SshConfig;
  readonly #ask: AskSecret;
  #identities: Identity[] = [];

  constructor(config: SshConfig, ask: AskSecret) {
    super();
    this.#config = config;
    this.#ask = ask;
  }

  async load(): Promise<this> {
    const held = await this.#fromAgent();
    const named: Identity[] = [];
    for (const file of this.#config.identityFiles) {
      const identity = await this.#fromFile(file, held.length > 0).catch(
        (error) => void this.remarks.push(messageOf(error)),
      );
      if (identity) named.push(held.find(({ key }) => sameKey(key, identity.key)) ?? identity);
    }
    const inAgent = named.filter((identity) => held.includes(identity));
    this.#identities = [...new Set([...inAgent, ...(this.#config.identitiesOnly ? [] : held), ...named])];
    return this;
  }

  getIdentities(done: ssh2.IdentityCallback<ParsedKey>): void {
    done(
      undefined,
      this.#identities.map(({ key }) => key),
    );
  }

  sign(
    key: ParsedKey,
    data: Buffer,
    options: SigningRequestOptions | ssh2.SignCallback,
    done?: ssh2.SignCallback,
  ): void {
    const identity = this.#identities.find((one) => sameKey(one.key, key));
    identity?.sign(data, options as SigningRequestOptions).then(
      (signature) => done?.(undefined, signature),
      (error: Error) => {
        this.remarks.push(error.message);
        done?.(error);
      },
    );
  }

  async #fromAgent(): Promise<Identity[]> {
    if (!this.#config.agent) return [];
    const agent = ssh2.createAgent(this.#config.agent);
    const keys = await promisify(agent.getIdentities.bind(agent))().catch(() => {
      this.remarks.push(`The SSH agent at ${this.#config.agent} does not answer.`);
    });
    return ((keys ?? []) as ParsedKey[]).map((key) => ({
      key,
      sign: (data, options) =>
        new Promise((resolve, reject) =>
          agent.sign(key, data, options, (error, signed) => (error ? reject(error) : resolve(signed))),
        ),
    }));
  }

  async #fromFile(file: string, hasAgent: boolean): Promise<Identity | undefined> {
    const text = readText(file)?.replaceAll('\r\n', '\n');
    let secret = text === undefined ? undefined : parse(text);
    const unlock = async () => (secret ??= await this.#unlock(file, text ?? ''));
    const visible = secret ?? publicPart(text ?? '') ?? parse(readText(`${file}.pub`) ?? '');
    if (!visible && text === undefined) return undefined;
    if (!visible && !text?.includes('ENCRYPTED')) throw new Error(`${file} is not a kind of key that acpmesh can use.`);
    const key = visible ?? (await unlock().catch((error: unknown) => (hasAgent ? undefined : Promise.reject(error))));
    return key && { key, sign: async (data, { hash }) => signWith(await unlock(), file, data, hash) };
  }

  async #unlock(file: string, text: string): Promise<ParsedKey> {
    let passphrase: string | undefined;
    for (let tries = 0; tries < TRIES && text !== ''; tries++) {
      passphrase = await this.#ask(`Passphrase for ${file}:`, passphrase);
      if (!passphrase) break;
      const key = parse(text, passphrase);
      if (key) return key;
    }
    throw new Error(`${file} needs its passphrase. Give it on a terminal, or add the key with ssh-add.`);
  }
}

const sameKey = (a: ParsedKey, b: ParsedKey) => a.getPublicSSH().equals(b.getPublicSSH());

function signWith(key: ParsedKey, file: string, data: Buffer, hash?: string): Buffer {
  const signature: unknown = key.sign(data, hash);
  if (Buffer.isBuffer(signature)) return signature;
  throw new Error(`${file} cannot sign: ${messageOf(signature)}.`);
}
