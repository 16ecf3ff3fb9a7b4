// The demo's stand-in for a coding agent. It speaks real ACP, but follows a script and uses no model.
import { setTimeout as sleep } from 'node:timers/promises';
import { LineChannel } from '../../acp/channel.ts';
import type { ContentBlock } from '../../acp/content.ts';
import { RpcPeer } from '../../acp/rpc-peer.ts';
import { ACP_VERSION, promptText, textChunk } from '../../acp/updates.ts';
import { methodNotFound } from '../../acp/wire-errors.ts';
import { newId } from '../../base/ids.ts';
import { MESSAGE_LIMITS } from '../../base/limits.ts';
import { VERSION } from '../../base/version.ts';
import { perform, type Stage } from './script.ts';

const WORD_MS = 12;
const [persona = ''] = process.argv.slice(2);
const sessions = new Map<string, { cwd: string; earlier: string[] }>();

function stageFor(sessionId: string): Stage {
  const update = (sent: object) => rpc.notify('session/update', { sessionId, update: sent });
  return {
    persona,
    cwd: '',
    earlier: [],
    ...sessions.get(sessionId),
    async say(text) {
      for (const word of text.split(/(?<= )/)) {
        update(textChunk(word));
        await sleep(WORD_MS);
      }
    },
    async tool(call, work) {
      const toolCall = { toolCallId: newId(), ...call };
      update({ sessionUpdate: 'tool_call', ...toolCall });
      const options = ['allow_once', 'reject_once'].map((kind) => ({ optionId: kind, name: kind, kind }));
      const { outcome } = await rpc.request<{ outcome: { optionId?: string } }>('session/request_permission', {
        sessionId,
        toolCall,
        options,
      });
      const allowed = outcome.optionId === 'allow_once';
      if (allowed) work?.();
      update({
        sessionUpdate: 'tool_call_update',
        toolCallId: toolCall.toolCallId,
        status: allowed ? 'completed' : 'failed',
      });
      return allowed;
    },
  };
}

const rpc = new RpcPeer(new LineChannel(process.stdin, process.stdout), MESSAGE_LIMITS, {
  async request(method, params) {
    const { sessionId, cwd, prompt } = params as { sessionId: string; cwd: string; prompt: ContentBlock[] };
    if (method === 'initialize')
      return { protocolVersion: ACP_VERSION, agentInfo: { name: 'acpmesh-demo', version: VERSION } };
    if (method === 'session/new') {
      const id = newId();
      sessions.set(id, { cwd, earlier: [] });
      return { sessionId: id };
    }
    if (method !== 'session/prompt') throw methodNotFound(method);
    await perform(promptText(prompt), stageFor(sessionId));
    sessions.get(sessionId)?.earlier.push(promptText(prompt));
    return { stopReason: 'end_turn' };
  },
});
