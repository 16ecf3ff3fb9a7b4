import { isIP } from 'node:net';
import { networkInterfaces } from 'node:os';
import * as z from 'zod';

const HOST_PORT = /^(?:\[([\da-f:.]+)\]|([\w.-]+)):(\d{1,5})$/i;

/** `host:port`, with an IPv6 host in brackets. */
export const Address = z
  .string()
  .max(300)
  .refine((text) => {
    const port = Number(HOST_PORT.exec(text)?.[3]);
    return port > 0 && port < 65_536;
  }, 'Expected HOST:PORT, such as 10.0.0.7:7420');

export const MAX_ADDRESSES = 16;
export const Addresses = z.array(Address).max(MAX_ADDRESSES);

export const formatAddress = (host: string, port: number): string =>
  isIP(host) === 6 ? `[${host}]:${port}` : `${host}:${port}`;

export function toMultiaddr(address: string): string {
  const [, v6, host = '', port] = HOST_PORT.exec(address) ?? [];
  return v6 ? `/ip6/${v6}/tcp/${port}` : `/${isIP(host) ? 'ip4' : 'dns'}/${host}/tcp/${port}`;
}

const VIRTUAL_INTERFACE = /^(docker|br-|veth|virbr|cni|podman)/;

/** The local IPv4 addresses at which a listener on `host` is reached, the likeliest first. */
export function localHosts(host: string): string[] {
  if (host !== '0.0.0.0' && host !== '::') return [host];
  const found = Object.entries(networkInterfaces())
    .sort(([a], [b]) => Number(VIRTUAL_INTERFACE.test(a)) - Number(VIRTUAL_INTERFACE.test(b)))
    .flatMap(([, addresses = []]) => addresses.filter(({ family, internal }) => family === 'IPv4' && !internal))
    .map(({ address }) => address);
  return found.length > 0 ? found.slice(0, MAX_ADDRESSES / 2) : ['127.0.0.1'];
}

/** The most trusted lists first. */
export const mergeAddresses = (...lists: (readonly string[] | undefined)[]): string[] =>
  [...new Set(lists.flatMap((list) => list ?? []))].slice(0, MAX_ADDRESSES);
