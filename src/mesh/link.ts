import type { Duplex } from 'node:stream';
import { LineChannel } from '../acp/channel.ts';
import { RpcPeer } from '../acp/rpc-peer.ts';
import { LINK_LIMITS, MIB } from '../base/limits.ts';
import type { Wire } from './transport.ts';

export const TICK_MS = 750;
const TICKS_PER_PING = 2;
const SILENT_TICKS = 6;
const STRANGER_LIMITS = { ...LINK_LIMITS, bytes: 4 * MIB, values: 200_000 };

/** A JSON-RPC connection to another node, on one stream of a wire. */
export class Link {
  readonly rpc: RpcPeer;
  readonly wire: Wire;
  readonly dialled: boolean;
  readonly since = performance.now();
  /** Tells one run of the other node from the next. */
  run?: string;
  readonly #stream: Duplex;
  readonly #channel: LineChannel;
  readonly #limits = { ...STRANGER_LIMITS };
  #ticks = 0;
  #silentTicks = 0;

  constructor(wire: Wire, stream: Duplex, dialled: boolean) {
    this.wire = wire;
    this.dialled = dialled;
    this.#stream = stream;
    this.#channel = new LineChannel(stream, stream);
    this.rpc = new RpcPeer(this.#channel, this.#limits);
    void this.rpc.closed.then(wire.close);
  }

  trust(run: string): void {
    this.run = run;
    Object.assign(this.#limits, LINK_LIMITS);
    this.#channel.setLimit(LINK_LIMITS.bytes);
    this.wire.claim();
  }

  heard(): void {
    this.#silentTicks = 0;
  }

  /** Silence is counted in ticks, not time, so that a pause of this process does not condemn the other. */
  tick(): void {
    if (++this.#silentTicks >= SILENT_TICKS) this.drop();
    // An empty line is the cheapest thing that the other end can hear.
    else if (++this.#ticks % TICKS_PER_PING === 0 && this.#stream.writable) this.#stream.write('\n');
  }

  drop(): void {
    this.#stream.destroy();
  }
}
