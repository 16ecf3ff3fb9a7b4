import { signal } from '@preact/signals';
import { ignore } from '../../base/async.ts';

// Not a cookie: that would go to every port of this host, and storage belongs to this port alone.
const KEY = 'acpmesh.v1.key';
const DIRECTORY = 'acpmesh.v1.directory';

export const key = signal(localStorage.getItem(KEY));
export const linkRefused = signal(false);

// Another tab has signed in or out.
addEventListener('storage', () => {
  key.value = localStorage.getItem(KEY);
});

export const lastDirectory = (): string => localStorage.getItem(DIRECTORY) ?? '';
export const keepDirectory = (path: string): void => localStorage.setItem(DIRECTORY, path);

const ask = (method: string, secret: string | null) =>
  fetch('sign-in', { method, headers: { authorization: `Bearer ${secret}` } });

/** Trades the code in a one-time link for this browser's key. */
export async function redeem(code: string): Promise<void> {
  const response = await ask('POST', code).catch(() => undefined);
  linkRefused.value = !response?.ok;
  if (!response?.ok) return;
  const granted: { key: string; cwd?: string } = await response.json();
  if (granted.cwd) keepDirectory(granted.cwd);
  localStorage.setItem(KEY, granted.key);
  key.value = granted.key;
}

function forget(): void {
  localStorage.removeItem(KEY);
  localStorage.removeItem(DIRECTORY);
  key.value = null;
}

/** A browser does not say why a WebSocket was refused, so this asks. */
export async function forgetIfRefused(tried: string): Promise<void> {
  const response = await ask('GET', tried).catch(() => undefined);
  if (response?.status === 401 && key.value === tried) forget();
}

export async function signOut(): Promise<void> {
  await ask('DELETE', key.value).catch(ignore);
  linkRefused.value = false;
  forget();
}
