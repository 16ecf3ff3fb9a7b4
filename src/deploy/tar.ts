import { buffer } from 'node:stream/consumers';
import { type Header, pack } from 'tar-stream';

export interface TarEntry extends Partial<Header> {
  name: string;
  content?: Buffer | string;
}

export function tar(entries: TarEntry[]): Promise<Buffer> {
  const archive = pack();
  for (const { content = '', ...headers } of entries) archive.entry({ mtime: new Date(0), ...headers }, content);
  archive.finalize();
  return buffer(archive);
}
