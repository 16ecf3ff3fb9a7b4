import { CircleAlert, type LucideIcon, TriangleAlert } from 'lucide-preact';
import type { ComponentChildren } from 'preact';
import stripAnsi from 'strip-ansi';

const TONES: Record<string, string> = {
  completed: 'good',
  online: 'good',
  healthy: 'good',
  running: 'busy',
  changing: 'busy',
  queued: 'idle',
  cancelled: 'idle',
  disabled: 'idle',
  unpaired: 'idle',
  waiting: 'warn',
  unreachable: 'warn',
  'rate-limited': 'warn',
};

export const toneOf = (state: string): string => (Object.hasOwn(TONES, state) && TONES[state]) || 'bad';

export const State = ({ state }: { state: string }) => <span class={`state ${toneOf(state)}`}>{state}</span>;

export function Problem({ text, tone = 'bad' }: { text?: string; tone?: 'bad' | 'warn' }) {
  if (!text) return null;
  return (
    <p class={`callout ${tone}`} role={tone === 'bad' ? 'alert' : undefined}>
      {tone === 'bad' ? <CircleAlert size={16} /> : <TriangleAlert size={16} />}
      <span>{stripAnsi(text)}</span>
    </p>
  );
}

export function Empty({ Icon, title, children }: { Icon: LucideIcon; title: string; children?: ComponentChildren }) {
  return (
    <div class="empty">
      <Icon size={26} strokeWidth={1.5} />
      <h2>{title}</h2>
      {children}
    </div>
  );
}

/** Stands in for a value that has not come. */
export const Pending = ({ error }: { error?: string }) =>
  error ? <Problem text={error} /> : <p class="loading muted">Loading…</p>;

export function Heading({ title, lead, children }: { title: string; lead: string; children?: ComponentChildren }) {
  return (
    <div class="heading">
      <div class="grow">
        <h1>{title}</h1>
        <p class="muted">{lead}</p>
      </div>
      {children}
    </div>
  );
}
