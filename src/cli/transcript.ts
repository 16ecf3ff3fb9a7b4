import type { SessionUpdate } from '../acp/content.ts';
import { chunkText, isToolUpdate, promptText, ToolCalls } from '../acp/updates.ts';
import { duration } from '../base/figures.ts';
import { formatBytes } from '../base/limits.ts';
import type { TaskEvent } from '../tasks/task.ts';
import { err } from './output.ts';
import type { Screen } from './screen.ts';
import { whereOf } from './task-text.ts';
import { oneLine, plain } from './text.ts';

/** Where no line can be redrawn, progress gets one every few seconds. */
const TRANSFERS_PER_LINE = 10;

const DENIALS = {
  policy: 'denied by the policy',
  person: 'denied',
  cap: "denied by the running node's own limit",
  nobody: 'denied, with nobody to ask. Pass --approve-all, or --detach to be asked later',
};

/** Shows a task's events as they come. */
export interface View {
  event(event: TaskEvent): void;
}

/** One agent's turn: the answer on stdout, and one line on stderr for each thing that it does. */
export class Transcript implements View {
  readonly #screen: Screen;
  readonly #options: { answer: boolean; prompts?: boolean };
  readonly #toolCalls = new ToolCalls();
  readonly #active = new Map<unknown, string>();
  #doing = 'Waiting for a slot';
  #transfers = 0;
  #since = Date.now();

  constructor(screen: Screen, options: { answer: boolean; prompts?: boolean }) {
    this.#screen = screen;
    this.#options = options;
    screen.live = (spinner) => {
      const doing = [...this.#active.values()].at(-1) ?? this.#doing;
      const seconds = Date.now() - this.#since;
      return [`${spinner} ${oneLine(doing, 70)} ${seconds > 2000 ? err.dim(duration(seconds)) : ''}`];
    };
  }

  event(event: TaskEvent): void {
    const note = (line: string) => this.#screen.note(line);
    switch (event.type) {
      case 'update':
        this.#update(event.update);
        break;
      case 'prompt':
        if (!this.#options.prompts) break;
        this.#screen.endLine();
        note(err.bold(plain(promptText(event.turn.prompt)).trimEnd().replace(/^/gm, '> ')));
        break;
      case 'begin':
        this.#doing = 'Working';
        this.#since = event.at;
        break;
      case 'decision':
        if (event.reason === 'withdrawn') break;
        if (!event.allowed) note(err.yellow(`! ${oneLine(event.title, 100)}: ${DENIALS[event.reason]}`));
        else if (event.by) note(err.dim(`  ${oneLine(event.title, 100)}: approved on ${oneLine(event.by)}`));
        break;
      case 'notice':
        note((event.level === 'warning' ? err.yellow : err.dim)(plain(event.message)));
        break;
      case 'placed':
        this.#doing = `Sending to ${whereOf(event.on)}`;
        break;
      case 'transfer':
        this.#doing = `${event.way === 'out' ? 'Sending the working tree' : 'Fetching the changes'}: ${formatBytes(event.bytes)}${event.total ? ` of about ${formatBytes(event.total)}` : ''}`;
        if (!process.stderr.isTTY && this.#transfers++ % TRANSFERS_PER_LINE === 0) note(this.#doing);
        break;
      case 'pooled':
        this.#doing = 'Waiting for an agent to come free';
        break;
      case 'moved':
        if (event.error.code !== 'busy') note(err.yellow(`! Trying elsewhere: ${oneLine(event.error.message, 300)}`));
        break;
      case 'link':
        note(
          event.up
            ? err.dim('The link is back.')
            : err.yellow('The link to the running node is down. The task goes on there, and this will catch up.'),
        );
        break;
      case 'end':
        for (const title of this.#active.values()) note(err.dim(`· ${title}`));
        this.#active.clear();
        break;
    }
  }

  #update(update: SessionUpdate): void {
    const text = chunkText(update);
    if (text !== undefined) {
      this.#doing = 'Working';
      if (this.#options.answer) this.#screen.write(text);
    } else if (isToolUpdate(update)) this.#tool(update);
    else if (update.sessionUpdate === 'agent_thought_chunk') this.#doing = 'Thinking';
    else if (update.sessionUpdate === 'notice') this.#screen.note(err.dim(oneLine(update.title, 300)));
    else if (update.sessionUpdate === 'plan' && Array.isArray(update.entries)) {
      this.#doing = String(update.entries.find((entry) => entry?.status === 'in_progress')?.content ?? this.#doing);
    }
  }

  #tool(update: SessionUpdate): void {
    const { toolCallId, title, kind, status } = this.#toolCalls.merge(update);
    const label = oneLine(title ?? kind ?? 'tool', 110);
    if (status !== 'completed' && status !== 'failed') this.#active.set(toolCallId, label);
    else if (this.#active.delete(toolCallId) || title !== undefined) {
      this.#screen.note(`${status === 'completed' ? err.green('✓') : err.red('✗')} ${err.dim(label)}`);
    }
  }
}
