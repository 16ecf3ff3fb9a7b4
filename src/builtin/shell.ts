import which from 'which';
import { abortable, within } from '../base/async.ts';
import { Child } from '../base/child.ts';
import type { Environment } from '../base/environment.ts';
import { messageOf } from '../base/errors.ts';
import { OWNER_VARIABLE } from '../base/process-table.ts';
import { cut, type ToolOutput } from './tool.ts';

const MAX_BACKGROUND = 8;

/** One command. Only the two ends of its unread output are held. */
class Job {
  readonly child: Child;
  ended?: { summary: string; failed: boolean };
  readonly #limit: number;
  #unread = '';
  #dropped = 0;

  constructor(command: string, cwd: string, env: Environment, limit: number) {
    const shell = which.sync('bash', { nothrow: true }) ?? '/bin/sh';
    // Its mark begins with this process's own, so the node finds it even if this process is killed.
    this.child = new Child([shell, '-c', command], { cwd, env, owner: process.env[OWNER_VARIABLE] ?? 'agent' });
    this.#limit = limit;
    const { stdin, stdout, stderr } = this.child.process;
    stdin.end();
    for (const stream of [stdout, stderr]) stream.setEncoding('utf8').on('data', (text: string) => this.#hear(text));
    void this.child.exited.then(({ code, summary, spawnError }) => {
      this.ended = { summary: spawnError ? `${summary}: ${messageOf(spawnError)}` : summary, failed: code !== 0 };
    });
  }

  /** What it has printed since the last read. */
  read(): string {
    const text = cut(this.#unread, this.#limit, this.#dropped).trimEnd();
    [this.#unread, this.#dropped] = ['', 0];
    return text;
  }

  async wait(seconds: number, signal: AbortSignal): Promise<void> {
    await within(seconds * 1000, abortable(this.child.exited, signal));
  }

  #hear(text: string): void {
    this.#unread += text;
    const excess = this.#unread.length - 2 * this.#limit;
    if (excess <= 0) return;
    this.#unread = this.#unread.slice(0, this.#limit) + this.#unread.slice(-this.#limit);
    this.#dropped += excess;
  }
}

const report = (output: string, state: string | undefined) =>
  [output, state && `[${state}]`].filter(Boolean).join('\n');

/** A session's commands. Each is stopped with all that it started. */
export class Shell {
  readonly #env: () => Environment;
  readonly #limit: number;
  readonly #background = new Map<number, Job>();
  #lastId = 0;

  constructor(env: () => Environment, outputChars: number) {
    this.#env = env;
    // Room for the line that says how it ended.
    this.#limit = outputChars - 200;
  }

  async run(command: string, cwd: string, seconds: number, signal: AbortSignal): Promise<ToolOutput> {
    const job = new Job(command, cwd, this.#env(), this.#limit);
    try {
      await job.wait(seconds, signal);
      const { summary, failed } = job.ended ?? { summary: `was stopped after ${seconds} s`, failed: true };
      return { text: report(job.read(), failed ? `The command ${summary}.` : undefined), failed };
    } finally {
      await job.child.stop();
    }
  }

  start(command: string, cwd: string): number {
    if (this.#background.size >= MAX_BACKGROUND)
      throw new Error(`There are ${MAX_BACKGROUND} background commands already. Stop one with bash_output.`);
    this.#background.set(++this.#lastId, new Job(command, cwd, this.#env(), this.#limit));
    return this.#lastId;
  }

  async check(id: number, seconds: number, stop: boolean, signal: AbortSignal): Promise<string> {
    const job = this.#background.get(id);
    if (!job) throw new Error(`There is no background command ${id}. It may have ended with an earlier turn.`);
    if (stop) await job.child.stop();
    await job.wait(stop ? 5 : seconds, signal);
    if (job.ended) this.#background.delete(id);
    return report(job.read(), `The command ${job.ended?.summary ?? 'is still running'}.`);
  }

  async stopAll(): Promise<void> {
    const jobs = [...this.#background.values()];
    this.#background.clear();
    await Promise.all(jobs.map(({ child }) => child.stop()));
  }
}
