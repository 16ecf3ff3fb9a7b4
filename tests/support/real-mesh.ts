import { join } from 'node:path';
import { expect } from 'vitest';
import { hosts } from './hosts.ts';
import { program, Running, scratch, startNode } from './nodes.ts';
import { prepareAgentHome, toolsDir } from './real-agents.ts';

export const whyNoRealAgents = toolsDir ? undefined : 'ACPMESH_TEST_TOOLS is not set (see .ci/install-tools)';

/** Starts the scripted model on a test host's loopback, and returns its URL. */
export async function modelOn(host, log) {
  const model = new Running(host.wrap([process.execPath, program('scripted-model'), '0', ...(log ? [log] : [])]), {});
  await expect.poll(() => model.stdout).toContain('\n');
  return model.stdout.trim();
}

/** The config of a real agent that talks to the scripted model, from a scratch home. */
export const realAgent = (preset, modelUrl, config = {}) => ({
  preset,
  spare: false,
  env: prepareAgentHome(preset, join(scratch(), 'home'), modelUrl),
  ...config,
});

/** A laptop, and a machine named gpu that hosts real agents, on a network with no way out. */
export async function realMesh(presets, gpuConfig = {}) {
  const net = await hosts(2);
  const url = await modelOn(net.host(2));
  const agents = Object.fromEntries(presets.map((preset) => [preset, realAgent(preset, url)]));
  const [laptop, gpu] = await Promise.all([
    startNode('laptop', {}, { host: net.host(1) }),
    startNode('gpu', { agents, ...gpuConfig }, { host: net.host(2) }),
  ]);
  await gpu.join(laptop);
  return { net, laptop, gpu };
}
