import { mkdirSync } from 'node:fs';
import { dirname, posix } from 'node:path';
import * as z from 'zod';
import { MeshError, systemReason } from '../base/errors.ts';
import { readText, writeAtomically } from '../base/files.ts';
import { httpGet } from '../base/http-get.ts';
import { badFile, type Document, isSkillFile, parseFrontMatter } from './front-matter.ts';

export const REMOTE_FILE = 'remote.json';
const FRESH_MS = 3_600_000;

const Cache = z.object({ version: z.literal(1), url: z.string(), fetchedAt: z.number(), text: z.string() });

export interface Remote extends z.infer<typeof Cache> {
  document: Document;
}

/** People copy the address of GitHub's page for a file or folder, and mean the file itself. */
export function rawAddress(url: string): string {
  const [, repository, view, rest] = /^https:\/\/github\.com\/([^/]+\/[^/]+)\/(blob|tree)\/([^?#]+)/.exec(url) ?? [];
  if (!rest) return url;
  return `https://raw.githubusercontent.com/${repository}/${view === 'tree' ? posix.join(rest, 'SKILL.md') : rest}`;
}

function requireTls({ protocol, hostname }: URL): undefined {
  if (protocol !== 'https:' && !/^(localhost|127(\.\d+){3}|\[::1\])$/.test(hostname))
    throw new Error('a skill is fetched only over https, except from this machine');
}

function documentOf(bytes: Uint8Array, url: string): Document {
  const document = parseFrontMatter(bytes, url, 'unnamed');
  // It may be an error page or a login page, and its name is all that tells a change of skill.
  if (document.text('name')) return document;
  throw badFile(url, 'it is not a SKILL.md with a "name" in its front matter, or a ZIP that holds one.');
}

export async function fetchRemote(url: string, signal?: AbortSignal): Promise<Remote> {
  const { ARCHIVE_BYTES, isZip, readZip } = await import('./sources.ts');
  const { body } = await httpGet(url, { maxBytes: ARCHIVE_BYTES, ms: 30_000, signal, vet: requireTls }).catch(
    (error: unknown) => {
      throw new MeshError('unavailable', `Cannot fetch ${url}: ${systemReason(error)}.`);
    },
  );
  const files = isZip(body) ? [...readZip(body, url)].filter(([path]) => isSkillFile(path)) : undefined;
  if (files && files.length !== 1)
    throw badFile(url, `a remote skill has exactly one SKILL.md, and this has ${files.length}.`);
  const bytes = files?.[0]?.[1].bytes ?? body;
  const document = documentOf(bytes, url);
  return { version: 1, url, fetchedAt: Date.now(), text: new TextDecoder().decode(bytes), document };
}

export function saveRemote(path: string, { document: _, ...cache }: Remote): void {
  mkdirSync(dirname(path), { recursive: true, mode: 0o700 });
  writeAtomically(path, JSON.stringify(cache));
}

/** The cached copy, however old. It is good for a name and a description. */
export function readRemote(path: string): Remote {
  try {
    const cache = Cache.parse(JSON.parse(readText(path) ?? ''));
    return { ...cache, document: documentOf(Buffer.from(cache.text), cache.url) };
  } catch {
    throw badFile(path, 'it is damaged, or from a newer acpmesh. Add the skill again with --force.');
  }
}

/** A remote skill's instructions, from at most an hour ago. */
export async function currentBody(path: string, signal?: AbortSignal): Promise<string> {
  const cached = readRemote(path);
  const age = Date.now() - cached.fetchedAt;
  if (age >= 0 && age < FRESH_MS) return cached.document.body;
  const fresh = await fetchRemote(cached.url, signal);
  const [was, is] = [cached.document.name, fresh.document.name];
  if (is !== was) throw badFile(cached.url, `the skill "${was}" is now named "${is}". Remove it, and add it again.`);
  saveRemote(path, fresh);
  return fresh.document.body;
}
