import { lookup } from 'node:dns';
import { isIP, type LookupFunction } from 'node:net';
import ipaddr from 'ipaddr.js';
import { Refusal } from '../tool.ts';

const GLOBAL_UNICAST = ipaddr.parseCIDR('2000::/3');

/** False for private, loopback, link-local, shared, multicast and reserved addresses, however they are wrapped. */
export function isPublic(address: string): boolean {
  if (!ipaddr.isValid(address)) return false;
  const parsed = ipaddr.process(address);
  return parsed.range() === 'unicast' && (parsed.kind() === 'ipv4' || parsed.match(GLOBAL_UNICAST));
}

const refusal = (host: string) =>
  new Refusal('private-address', `${host} is a private or link-local address, and is not in "privateHosts".`);

/** The check is on the very addresses that are then connected to, so a name cannot change in between. */
const publicLookup: LookupFunction = (hostname, options, done) => {
  lookup(hostname, options, (error, found, family) => {
    const addresses = Array.isArray(found) ? found.map(({ address }) => address) : [found];
    done(error ?? (addresses.every(isPublic) ? null : refusal(hostname)), found, family);
  });
};

/** Refuses a private address, and returns the resolver that refuses a name for one. */
export function vetAddress(url: URL, privateHosts: readonly string[] = []): LookupFunction | undefined {
  const port = url.port || (url.protocol === 'https:' ? 443 : 80);
  if (privateHosts.some((host) => [url.hostname, `${url.hostname}:${port}`].includes(host.toLowerCase())))
    return undefined;
  const literal = url.hostname.replace(/^\[|\]$/g, '');
  if (isIP(literal) && !isPublic(literal)) throw refusal(url.hostname);
  return publicLookup;
}
