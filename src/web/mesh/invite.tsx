import { useState } from 'preact/hooks';
import type { Output } from '../../client/calls.ts';
import { useAction } from '../live/hooks.ts';
import { node } from '../live/node.ts';
import { Command } from '../parts/command.tsx';
import { Dialog, Dismiss, type Entries, Field, Form, Options } from '../parts/forms.tsx';
import { Problem } from '../parts/states.tsx';

const ROLES = { member: 'Member: sends and takes work, and can invite', worker: 'Worker: only takes work' };

export function Invite({ onClose }: { onClose(): void }) {
  const [invite, setInvite] = useState<Output<'invite'>>();
  const action = useAction();
  const create = ({ text }: Entries) =>
    action.run(() => node.invite({ role: text('role') === 'worker' ? 'worker' : 'member' }).then(setInvite));
  const until = invite && new Date(invite.expiresAt).toLocaleTimeString(undefined, { timeStyle: 'short' });
  return (
    <Dialog title="Invite a node" onClose={onClose}>
      <Form class="stack" onSend={create}>
        {invite ? (
          <>
            <p role="status">
              Run this on the other machine, after <code>acpmesh up</code>. It lets one node join as a {invite.role},
              until {until}.
            </p>
            <Command text={`acpmesh join ${invite.token}`} />
          </>
        ) : (
          <Field label="Role">
            {(control) => (
              <select {...control} name="role">
                <Options of={ROLES} />
              </select>
            )}
          </Field>
        )}
        <Problem text={action.error} />
        <div class="row end">
          <Dismiss label={invite ? 'Done' : 'Cancel'} />
          {!invite && (
            <button type="submit" class="primary" aria-disabled={action.blocked}>
              Create the invite
            </button>
          )}
        </div>
      </Form>
    </Dialog>
  );
}
