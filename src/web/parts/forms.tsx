import type { ComponentChildren, TargetedKeyboardEvent, TargetedSubmitEvent } from 'preact';
import { useId, useLayoutEffect, useRef } from 'preact/hooks';

export interface Entries {
  /** Undefined if the field is blank or absent. */
  text(name: string): string | undefined;
  number(name: string): number | undefined;
  all(name: string): string[];
}

interface FormProps {
  class?: string;
  onSend(entries: Entries, form: HTMLFormElement): void;
  children: ComponentChildren;
}

function sendOnControlEnter(event: TargetedKeyboardEvent<HTMLFormElement>): void {
  if (event.key === 'Enter' && (event.ctrlKey || event.metaKey)) event.currentTarget.requestSubmit();
}

export function Form({ onSend, ...rest }: FormProps) {
  function submit(event: TargetedSubmitEvent<HTMLFormElement>): void {
    event.preventDefault();
    const data = new FormData(event.currentTarget, event.submitter);
    const all = (name: string) => data.getAll(name).map(String);
    const text = (name: string) => all(name)[0]?.trim() || undefined;
    const number = (name: string) => (text(name) ? Number(text(name)) : undefined);
    onSend({ text, number, all }, event.currentTarget);
  }
  return <form {...rest} onSubmit={submit} onKeyDown={sendOnControlEnter} />;
}

interface FieldProps {
  label: string;
  hint?: string;
  children(control: { id: string; 'aria-describedby'?: string }): ComponentChildren;
}

export function Field({ label, hint, children }: FieldProps) {
  const id = useId();
  return (
    <div class="field">
      <label for={id}>{label}</label>
      {children({ id, 'aria-describedby': hint && `${id}-hint` })}
      {hint && <small id={`${id}-hint`}>{hint}</small>}
    </div>
  );
}

export const Options = ({ of }: { of: Record<string, string> }) => (
  <>
    {Object.entries(of).map(([value, label]) => (
      <option key={value} value={value}>
        {label}
      </option>
    ))}
  </>
);

export function Dialog({ title, onClose, children }: { title: string; onClose(): void; children: ComponentChildren }) {
  const dialog = useRef<HTMLDialogElement>(null);
  const id = useId();
  useLayoutEffect(() => dialog.current?.showModal(), []);
  return (
    <dialog ref={dialog} aria-labelledby={id} onClose={onClose}>
      <h2 id={id}>{title}</h2>
      {children}
    </dialog>
  );
}

/** Closing it natively gives the focus back to whatever opened the dialog. */
export const Dismiss = ({ label }: { label: string }) => (
  <button type="button" onClick={({ currentTarget }) => currentTarget.closest('dialog')?.close()}>
    {label}
  </button>
);
