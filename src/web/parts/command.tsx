import { Check, Copy } from 'lucide-preact';
import { useState } from 'preact/hooks';
import { ignore } from '../../base/async.ts';

const CONFIRM_MS = 1500;

/** A command to run in a terminal, with a button that copies it. */
export function Command({ text }: { text: string }) {
  const [copied, setCopied] = useState(false);
  async function copy(): Promise<void> {
    await navigator.clipboard.writeText(text);
    setCopied(true);
    setTimeout(setCopied, CONFIRM_MS, false);
  }
  return (
    <div class="command">
      <code>{text}</code>
      <button type="button" class="icon" aria-label={copied ? 'Copied' : 'Copy'} onClick={() => copy().catch(ignore)}>
        {copied ? <Check size={15} /> : <Copy size={15} />}
      </button>
    </div>
  );
}
