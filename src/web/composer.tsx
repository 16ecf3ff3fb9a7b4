import { useLayoutEffect, useRef, useState } from 'preact/hooks';
import { PERMISSION_POLICIES, type PermissionPolicy } from '../base/policy.ts';
import type { Input, Output } from '../client/calls.ts';
import { useAction, useLive } from './live/hooks.ts';
import { node, type Overview } from './live/node.ts';
import { go, route, taskHref } from './live/route.ts';
import { keepDirectory, lastDirectory } from './live/sign-in.ts';
import { type Entries, Field, Form, Options } from './parts/forms.tsx';
import { Heading, Problem } from './parts/states.tsx';
import { KINDS, type Kind } from './tasks/wording.ts';

type Agent = Output<'agents'>['agents'][number];
type Policy = NonNullable<Input<'delegate'>['policy']>;

const MODES: Record<Kind, { name: string; about: string; start: string; example: string }> = {
  task: { name: 'Delegate', about: 'One agent does the work', start: 'Delegate', example: 'Fix the flaky test in…' },
  fanout: { name: 'Fan out', about: 'Several try, and you compare', start: 'Fan out', example: 'Speed up the…' },
  debate: { name: 'Debate', about: 'Several argue to a verdict', start: 'Start the debate', example: 'Should we…' },
};
const POLICIES: Record<Policy, string> = {
  'best-fit': 'Best fit for the prompt',
  'lowest-load': 'Lowest load',
  'round-robin': 'Round robin',
  random: 'Random',
};
const PERMISSIONS: Record<PermissionPolicy, string> = {
  'approve-edits': 'Reads and edits; ask about the rest',
  'approve-reads': 'Reads; ask about the rest',
  'approve-all': 'Everything',
  'deny-all': 'Nothing, and do not ask',
};

function start(kind: Kind, { text, number, all }: Entries) {
  const permissions = PERMISSION_POLICIES.find((policy) => policy === text('permissions'));
  const work = { prompt: text('prompt') ?? '', cwd: text('cwd'), permissions };
  if (kind === 'fanout') return node.fanout({ ...work, to: all('agents'), check: text('check') });
  if (kind === 'debate') {
    const moderator = text('moderator') === '/none' ? false : text('moderator');
    const choices = text('choices')?.split(',');
    return node.debate({ ...work, with: all('agents'), rounds: number('rounds'), moderator, choices });
  }
  const destination: Pick<Input<'delegate'>, 'to' | 'pool' | 'policy'> = JSON.parse(text('destination') ?? '{}');
  return node.delegate({ ...work, ...destination });
}

/** By id, since two nodes may share a name. */
const targetOf = ({ peerId, name }: Agent) => `${peerId}/${name}`;

function labelOf({ target, online, enabled, health }: Agent): string {
  const trouble = online ? (enabled ? health : 'disabled') : 'offline';
  return trouble === 'healthy' ? target : `${target} (${trouble})`;
}

function Destination({ agents, pools }: { agents: Agent[]; pools: string[] }) {
  const choices = (list: [object, string][]) =>
    Object.fromEntries(list.map(([value, label]) => [JSON.stringify(value), label]));
  return (
    <Field label="Send to">
      {(control) => (
        <select {...control} name="destination">
          <optgroup label="Let the mesh choose">
            <Options of={choices(Object.entries(POLICIES).map(([policy, label]) => [{ policy }, label]))} />
            <Options of={choices(pools.map((pool) => [{ pool }, `Pool ${pool}`]))} />
          </optgroup>
          <optgroup label="One agent">
            <Options of={choices(agents.map((agent) => [{ to: targetOf(agent) }, labelOf(agent)]))} />
          </optgroup>
        </select>
      )}
    </Field>
  );
}

function Lineup({ agents, otherwise }: { agents: Agent[]; otherwise: string }) {
  return (
    <fieldset class="field wide">
      <legend>Agents</legend>
      <div class="row wrap">
        {agents.map((agent) => (
          <label key={targetOf(agent)} class="choice">
            <input type="checkbox" name="agents" value={targetOf(agent)} /> {labelOf(agent)}
          </label>
        ))}
      </div>
      <small>With none ticked: {otherwise}.</small>
    </fieldset>
  );
}

function DebateTerms({ agents }: { agents: Agent[] }) {
  const moderators = Object.fromEntries(agents.map((agent) => [targetOf(agent), labelOf(agent)]));
  return (
    <>
      <Lineup agents={agents} otherwise="up to three, of different vendors where possible" />
      <Field label="Moderator">
        {(control) => (
          <select {...control} name="moderator">
            <Options of={{ '': 'Let the mesh choose', '/none': 'None: the debaters vote', ...moderators }} />
          </select>
        )}
      </Field>
      <Field label="Most rounds">
        {(control) => <input {...control} name="rounds" type="number" min="1" placeholder="3" />}
      </Field>
      <Field label="Possible answers" hint="Optional, with commas between them.">
        {(control) => <input {...control} name="choices" placeholder="yes, no" />}
      </Field>
    </>
  );
}

/** Outlives the form, so that a look at another page costs no typing. */
let draft = '';

export function Composer({ mesh }: { mesh: Overview }) {
  const kind = (['fanout', 'debate'] as const).find((known) => known === route.value.query.get('kind')) ?? 'task';
  const { value: agents } = useLive(async (options) => (await node.agents({}, options)).agents, []);
  const [directory] = useState(lastDirectory);
  const prompt = useRef<HTMLTextAreaElement>(null);
  const action = useAction();
  useLayoutEffect(() => prompt.current?.focus(), []);
  const keep = () => {
    draft = prompt.current?.value ?? '';
  };
  const send = (entries: Entries) =>
    action.run(async () => {
      const { id } = await start(kind, entries);
      keepDirectory(entries.text('cwd') ?? '');
      draft = '';
      go(taskHref(id));
    });

  return (
    <Form class="page narrow" onSend={send}>
      <Heading title="New task" lead="It goes on after you close this page." />
      {agents?.length === 0 && (
        <Problem
          tone="warn"
          text="The mesh has no agents yet. Install one on this machine, or invite a node that has."
        />
      )}
      <div class="kinds" role="radiogroup" aria-label="Kind of task">
        {(['task', 'fanout', 'debate'] as const).map((one) => {
          const { Icon } = KINDS[one];
          const choose = () => go(`#/new?kind=${one}`, { replace: true });
          return (
            <label key={one} class="card">
              <input type="radio" name="kind" checked={one === kind} onChange={choose} />
              <Icon size={18} />
              <b>{MODES[one].name}</b>
              <small>{MODES[one].about}</small>
            </label>
          );
        })}
      </div>
      <Field label={kind === 'debate' ? 'Question' : 'Prompt'}>
        {(control) => (
          <textarea
            {...control}
            ref={prompt}
            name="prompt"
            rows={6}
            required
            placeholder={MODES[kind].example}
            defaultValue={draft}
            onInput={keep}
          />
        )}
      </Field>
      <div class="fields">
        {kind === 'task' && <Destination agents={agents ?? []} pools={mesh.pools} />}
        {kind === 'debate' && <DebateTerms agents={agents ?? []} />}
        {kind === 'fanout' && (
          <>
            <Lineup agents={agents ?? []} otherwise="each enabled node’s default agent" />
            <Field label="Check" hint="Optional. Runs on each result, and ranks them.">
              {(control) => <input {...control} name="check" class="mono" placeholder="npm test" />}
            </Field>
          </>
        )}
        {kind !== 'debate' && (
          <Field label="Approve without asking">
            {(control) => (
              <select {...control} name="permissions">
                <Options of={PERMISSIONS} />
              </select>
            )}
          </Field>
        )}
        <div class="wide">
          <Field
            label="Repository"
            hint={`A path on ${mesh.status.name}. A copy of its working tree goes with the task. Leave it blank to send no files.`}
          >
            {(control) => <input {...control} name="cwd" class="mono" spellcheck={false} defaultValue={directory} />}
          </Field>
        </div>
      </div>
      <Problem text={action.error} />
      <div class="row end">
        <small class="keys">Ctrl + Enter</small>
        <button type="submit" class="primary" aria-disabled={action.blocked}>
          {MODES[kind].start}
        </button>
      </div>
    </Form>
  );
}
