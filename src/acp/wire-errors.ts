import { type JSONRPCError, JSONRPCErrorException } from 'json-rpc-2.0';
import { MeshError, problemOf } from '../base/errors.ts';

/** An error exactly as the other end sent it, or as it should receive it. */
export const RpcError = JSONRPCErrorException;

export const RPC_CODES = {
  parse: -32700,
  invalidRequest: -32600,
  methodNotFound: -32601,
  invalidParams: -32602,
  internal: -32603,
  cancelled: -32800,
  authRequired: -32000,
  notFound: -32002,
} as const;

const STANDARD_CODES: Record<string, number> = {
  usage: RPC_CODES.invalidParams,
  ambiguous: RPC_CODES.invalidParams,
  too_large: RPC_CODES.invalidRequest,
  not_found: RPC_CODES.notFound,
  logged_out: RPC_CODES.authRequired,
};

export const methodNotFound = (method: string): Error =>
  new RpcError(`Method not found: ${method.slice(0, 200)}`, RPC_CODES.methodNotFound);

/** An agent's error keeps its own code and data. Ours name their code in `data.acpmesh`. */
export function toWire(error: unknown): JSONRPCError {
  if (error instanceof RpcError) return error.toObject();
  const { code, message, rpcCode, data } = problemOf(error);
  if (rpcCode !== undefined) return { code: rpcCode, message, data };
  return { code: STANDARD_CODES[code] ?? RPC_CODES.internal, message, data: { acpmesh: code, details: data } };
}

/** Restores what `toWire` made of an error on another node. */
export function fromWire(error: unknown): unknown {
  if (!(error instanceof RpcError)) return error;
  const code: unknown = error.data?.acpmesh;
  if (typeof code === 'string') return MeshError.from({ code, message: error.message, data: error.data.details });
  if (error.code !== RPC_CODES.methodNotFound) return new MeshError('internal', error.message);
  return new MeshError('version_mismatch', `${error.message}. The node may be older: upgrade and restart it.`);
}
