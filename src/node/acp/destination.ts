import type { SessionConfigOption, SessionModeState } from '@agentclientprotocol/sdk';
import { LRUCache } from 'lru-cache';
import { type Menu, Offers } from '../../agents/offers.ts';
import { MeshError } from '../../base/errors.ts';
import type { NodeView } from '../../mesh/nodes.ts';
import { targetOf } from '../../pool/eligibility.ts';
import { POLICY_NAMES } from '../../pool/route.ts';
import { findTarget, type Target } from '../../tasks/targets.ts';
import type { Routing } from '../delegation.ts';
import type { Services } from '../services.ts';

const OFFERS_MS = 2000;

export const GROUPS = { fanout: 'Fan-out to every node', debate: 'Debate' } as const;
export const isGroup = (value: string): value is keyof typeof GROUPS => Object.hasOwn(GROUPS, value);

/** Where prompts go, as the value of a config option: NODE/AGENT, policy:NAME, pool:NAME, fanout or debate. */
export function destinationOf({ mesh }: Services, { to, pool, policy = 'best-fit' }: Routing): string {
  if (to === undefined) return pool === undefined ? `policy:${policy}` : `pool:${pool}`;
  const { node, agent } = findTarget(mesh, to);
  return agent ? targetOf({ node, agent }) : to;
}

export function routingOf(destination: string): Routing {
  const [, kind, name] = /^(policy|pool):(.*)$/s.exec(destination) ?? [];
  if (kind === undefined) return { to: destination };
  return kind === 'pool' ? { pool: name } : { policy: POLICY_NAMES.find((known) => known === name) };
}

function destinations({ config }: Services, nodes: NodeView[]): Menu['choices'] {
  const agents = nodes.flatMap((node) =>
    (node.enabled ? node.agents : []).map((agent) => {
      const value = targetOf({ node, agent });
      return { value, name: node.online ? value : `${value} (offline)` };
    }),
  );
  return [
    ...agents,
    ...POLICY_NAMES.map((name) => ({ value: `policy:${name}`, name: `Any agent, ${name}` })),
    ...Object.keys(config.pools).map((name) => ({ value: `pool:${name}`, name: `Pool ${name}` })),
    ...Object.entries(GROUPS).map(([value, name]) => ({ value, name })),
  ];
}

const known = new LRUCache<string, Offers>({ max: 200 });

/** The modes and models of an agent. Its card has only their digest, since cards are sent at every change of load. */
export async function offersOf({ mesh, agents }: Services, target: Required<Target> | undefined): Promise<Offers> {
  if (target?.agent.offers === undefined) return {};
  const [peerId, { name, offers }] = [target.node.id, target.agent];
  if (target.node.self) return agents.get(name).offers ?? {};
  const key = `${peerId}/${offers}`;
  if (!known.has(key)) {
    const asked = mesh.link(peerId)?.rpc.call('host/offers', { agent: name }, AbortSignal.timeout(OFFERS_MS));
    known.set(key, Offers.safeParse(await asked?.catch(() => undefined)).data);
  }
  return known.get(key) ?? {};
}

export interface Chosen {
  target: string;
  mode?: string;
  model?: string;
}

const NAMES = { target: 'Send to', mode: 'Mode', model: 'Model' };

/** What the editor can choose now, and what is chosen. */
export function menusOf(node: Services, nodes: NodeView[], offers: Offers, chosen: Chosen) {
  const menus = { target: { initial: chosen.target, choices: destinations(node, nodes) }, ...offers };
  const configOptions = (['target', 'mode', 'model'] as const).flatMap((id) => {
    const menu = menus[id];
    if (!menu) return [];
    const currentValue = chosen[id] ?? menu.initial;
    const isListed = menu.choices.some(({ value }) => value === currentValue);
    const options = isListed ? menu.choices : [{ value: currentValue, name: currentValue }, ...menu.choices];
    const category = id === 'target' ? undefined : id;
    return { id, name: NAMES[id], category, type: 'select', currentValue, options } satisfies SessionConfigOption;
  });
  const mode = configOptions.find(({ id }) => id === 'mode');
  const modes: SessionModeState | undefined = mode && {
    currentModeId: mode.currentValue,
    availableModes: mode.options.map(({ value: id, name }) => ({ id, name })),
  };
  return { configOptions, modes };
}
export type Menus = ReturnType<typeof menusOf>;

export function checkChoice({ configOptions }: Menus, id: string, value: string): keyof Chosen {
  const option = configOptions.find((one) => one.id === id);
  if (option?.options.some((one) => one.value === value)) return option.id;
  const offered = option?.options.map((one) => one.value).join(', ');
  const remedy = offered ? `Choose one of: ${offered}` : "An agent's modes and models are known once it has run.";
  throw new MeshError('usage', `"${value}" cannot be chosen as the ${id}. ${remedy}`);
}
