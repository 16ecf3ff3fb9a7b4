import type { Channel } from '../acp/channel.ts';
import { type Call, type RpcHandlers, RpcPeer } from '../acp/rpc-peer.ts';
import { methodNotFound } from '../acp/wire-errors.ts';
import { ignore } from '../base/async.ts';
import { MeshError } from '../base/errors.ts';
import { MESSAGE_LIMITS } from '../base/limits.ts';
import { traceparentOf } from '../base/trace.ts';
import { AcpAgent } from './acp/agent.ts';
import type { SessionDefaults } from './acp/session.ts';
import type { Caller } from './operation.ts';
import { EXTENSION, invoke } from './operations.ts';
import type { Services } from './services.ts';

export const UNCANCELLED: Call = { signal: new AbortController().signal };

type Dispatch = (method: string, params: unknown, call: Call) => unknown;

/** A notification is a request whose answer nobody wants. */
function handlersFor(dispatch: Dispatch): RpcHandlers {
  const attempt = async (method: string, params: unknown) => dispatch(method, params, UNCANCELLED);
  return { request: dispatch, notification: (method, params) => void attempt(method, params).catch(ignore) };
}

export const ownerOf = ({ mesh, config }: Services): Caller => ({ id: mesh.id, name: config.name, access: 'owner' });

/** Serves another node. Its role is looked up at each call, so a removal takes effect at once. */
export function peerHandlers(node: Services, id: string): RpcHandlers {
  return handlersFor((method, params, call) => {
    const role = node.mesh.membership.roleOf(id);
    if (!role) throw new MeshError('forbidden', `This node is no longer in a mesh with ${node.config.name}.`);
    if (!method.startsWith(EXTENSION)) throw methodNotFound(method);
    const caller: Caller = { id, name: node.mesh.nameOf(id), access: role === 'member' ? 'member' : 'peer' };
    return invoke(method.slice(EXTENSION.length), params, { node, caller, call });
  });
}

/** Serves this machine's user: the operations, and the standard methods of an ACP agent. */
export function serveOwner(node: Services, channel: Channel, defaults: SessionDefaults = {}): RpcPeer {
  const rpc = new RpcPeer(channel, MESSAGE_LIMITS);
  const agent = new AcpAgent(rpc, defaults);
  rpc.handlers = handlersFor((method, params, call) => {
    const context = { node, caller: ownerOf(node), call, traceparent: traceparentOf(params) };
    if (agent.handles(method) || !method.startsWith(EXTENSION)) return agent.handle(method, params, context);
    return invoke(method.slice(EXTENSION.length), params, context);
  });
  return rpc;
}
