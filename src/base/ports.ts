import type { Stored } from './database.ts';
import { MeshError, systemReason } from './errors.ts';

/** Listens on the configured port. For port 0, one is picked and then kept for as long as it stays free. */
export async function listenOnKeptPort(
  key: string,
  { host, port }: { host: string; port: number },
  kept: Stored<number>,
  listen: (port: number) => Promise<number>,
): Promise<number> {
  try {
    if (port !== 0) return await listen(port);
    const picked = await listen(kept.value).catch(() => listen(0));
    if (picked !== kept.value) kept.set(picked);
    return picked;
  } catch (cause) {
    const reason = systemReason(cause);
    const remedy = `Change "${key}" in config.yaml${reason.includes('port') ? `, or let the node pick with "${key}: { port: 0 }"` : ''}.`;
    throw new MeshError('config', `Cannot listen on ${host}:${port}: ${reason}. ${remedy}`, { cause });
  }
}
