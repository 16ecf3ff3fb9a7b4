import { bearerOf } from './guard.ts';
import type { Route } from './route.ts';
import type { SignIns } from './sign-ins.ts';

const REFUSED = { error: { code: 'unauthorized', message: 'This link or sign-in has ended. Run: acpmesh ui' } };

function answer(signIns: SignIns, method: string | undefined, secret: string): object | undefined {
  if (method === 'POST') return signIns.redeem(secret);
  const expiresAt = signIns.expiryOf(secret);
  if (expiresAt === undefined) return undefined;
  if (method !== 'DELETE') return { expiresAt };
  signIns.end(secret);
  return {};
}

/** POST trades a link's code for a key, GET checks a key, and DELETE ends it. The secret is the bearer token. */
export const signInRoute: Route = {
  open: true,
  load: (node) => (request, response) => {
    const body = answer(node.signIns, request.method, bearerOf(request));
    if (!body) response.setHeader('www-authenticate', 'Bearer');
    response.writeHead(body ? 200 : 401, { 'content-type': 'application/json', 'cache-control': 'no-store' });
    response.end(JSON.stringify(body ?? REFUSED));
  },
};
