import { X509Certificate } from 'node:crypto';
import { readFileSync } from 'node:fs';
import { createServer, type Server } from 'node:https';
import { resolve } from 'node:path';
import { MeshError, messageOf } from '../../base/errors.ts';

/** Paths are relative to `dir`. */
export function secureServer(
  files: { cert: string; key: string },
  dir: string,
): { server: Server; certificate: X509Certificate } {
  try {
    const read = (path: string) => new TextDecoder().decode(readFileSync(resolve(dir, path)));
    const [cert, key] = [read(files.cert), read(files.key)];
    return { server: createServer({ cert, key }), certificate: new X509Certificate(cert) };
  } catch (cause) {
    const message = `Cannot use "http.tls" in config.yaml, which must name a PEM certificate and its key: ${messageOf(cause)}`;
    throw new MeshError('config', message, { cause });
  }
}
