import { type Command, Option } from 'commander';
import { ago, duration } from '../../base/figures.ts';
import { connect, type Output } from '../../client/client.ts';
import { collect, command, seconds, wholeNumber } from '../arguments.ts';
import { readInput } from '../input.ts';
import { err, note, out, paintState, print, printTable, report } from '../output.ts';
import { oneLine } from '../text.ts';

type Peer = Output<'peers'>['peers'][number];
type Agent = Output<'agents'>['agents'][number];

const loadOf = ({ running, slots, queued }: Peer['agents'][number]) =>
  `${running}/${slots}${queued > 0 ? ` +${queued}` : ''}`;

async function printPeers(peers: Peer[]): Promise<void> {
  if (peers.length === 0)
    return note('No peers yet. Run "acpmesh invite" on a member, then "acpmesh join TOKEN" on the new machine.');
  const rows = peers.map((peer) => [
    oneLine(peer.name, 64),
    paintState(out, peer.state) +
      (peer.state === 'offline' && peer.seenAt ? `, seen ${ago(peer.seenAt)}` : '') +
      (peer.state === 'online' && peer.draining ? ', draining' : '') +
      (peer.enabled || peer.state === 'unpaired' ? '' : ', disabled'),
    peer.role ?? '',
    peer.via ? `by ${peer.via}` : (peer.address ?? ''),
    out.dim(peer.id.slice(0, 16)),
    oneLine(
      peer.agents.map((agent) => (peer.state === 'online' ? `${agent.name} ${loadOf(agent)}` : agent.name)).join(', '),
    ),
  ]);
  await printTable(['NAME', 'STATE', 'ROLE', 'ADDRESS', 'ID', 'AGENTS'], rows);
  for (const { name, problem } of peers) if (problem) note(err.dim(oneLine(`${name}: ${problem}`, 400)));
  if (peers.some(({ state }) => state === 'unpaired')) {
    note('To pair a node, run "acpmesh invite" on a member, then "acpmesh join TOKEN" on the new machine.');
  }
}

async function printAgents(agents: Agent[]): Promise<void> {
  if (agents.length === 0) return note('The mesh has no agents. Run "acpmesh status" to see how to add one.');
  const stateOf = (agent: Agent) =>
    !agent.online ? 'offline' : agent.enabled ? oneLine(agent.health, 20) : 'disabled';
  const rows = agents.map((agent) => [
    oneLine(agent.target, 80),
    paintState(out, stateOf(agent)),
    loadOf(agent),
    oneLine(agent.tags.join(','), 40),
    oneLine(agent.description ?? ''),
  ]);
  await printTable(['TARGET', 'HEALTH', 'LOAD', 'TAGS', 'DESCRIPTION'], rows);
  for (const { problem, retryAt = 0, online } of agents) {
    const retry = retryAt > Date.now() ? `\n  The pool tries it again in ${duration(retryAt - Date.now())}.` : '';
    if (problem && online) note(err.yellow(`${oneLine(problem.split('\n', 2).join(' '), 400)}${retry}`));
  }
}

const PEER_ACTIONS = {
  enable: ['send work to a peer again', 'Enabled'],
  disable: ['send a peer no work from this node; it stays paired', 'Disabled'],
  remove: ['remove a node from the whole mesh, and cancel its tasks', 'Removed'],
} as const;

export function addMeshCommands(program: Command): void {
  command(program, 'invite', 'print a token that lets another node join', [
    'acpmesh invite | ssh gpu acpmesh join -',
    'acpmesh invite --role worker --uses 5 --ttl 1h',
  ])
    .addOption(new Option('--role <role>', 'a worker only takes work').choices(['member', 'worker']).default('member'))
    .option('--uses <count>', 'how many nodes may use it', wholeNumber, 1)
    .option('--ttl <time>', 'how long it lasts, such as 90s or 2h (default: 10m)', seconds)
    .option('--address <host:port>', 'an address to try first, such as a forwarded port', collect)
    .action(async (flags) => {
      const invite = await (await connect()).invite({ ...flags, addresses: flags.address });
      await report(flags, invite, () => {
        print(invite.token);
        if (process.stdout.isTTY)
          note(
            err.dim(
              `\nWithin ${duration(invite.expiresAt - Date.now() + 999)}, run on the other machine: acpmesh join TOKEN`,
            ),
          );
      });
    });

  command(program, 'join <token>', 'join the mesh of the node that made the token (- reads it from stdin)')
    .option('--address <host:port>', "the inviter's address, if those in the token do not work from here", collect)
    .action(async (token: string, flags) => {
      const joined = await (await connect()).join({
        token: token === '-' ? await readInput('-') : token,
        addresses: flags.address,
      });
      await report(flags, joined, async () => {
        print(`Joined ${oneLine(joined.inviter)}'s mesh as a ${joined.role}.`);
        await printPeers(joined.peers.filter(({ state }) => state !== 'unpaired'));
      });
    });

  command(program, 'leave', 'take this node out of its mesh; its stored tasks stay').action(async (flags) => {
    await report(flags, await (await connect()).leave(), () =>
      print('This node has left its mesh, and has a new key.'),
    );
  });

  const peers = command(program, 'peers', 'list the other nodes, or enable, disable or remove one', [
    'acpmesh peers disable gpu',
  ]);
  for (const lister of [peers, command(peers, 'list', 'list the other nodes (the default)')]) {
    lister.action(async () => {
      const listed = (await (await connect()).peers()).peers;
      await report(lister.optsWithGlobals(), listed, () => printPeers(listed));
    });
  }
  for (const action of ['enable', 'disable', 'remove'] as const) {
    const [summary, done] = PEER_ACTIONS[action];
    command(peers, `${action} <name>`, summary).action(async (name: string, _, self: Command) => {
      const peer = await (await connect()).managePeer({ name, action });
      await report(self.optsWithGlobals(), peer, () => print(`${done} ${oneLine(peer.name)}.`));
    });
  }

  command(program, 'agents', "list the mesh's agents, with their health and load").action(async (flags) => {
    const { agents } = await (await connect()).agents();
    await report(flags, agents, () => printAgents(agents));
  });
}
