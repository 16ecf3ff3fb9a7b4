import type { Command, Option } from 'commander';
import { within } from '../base/async.ts';
import { shortId } from '../base/ids.ts';
import { type Client, connect } from '../client/client.ts';
import { oneLine } from './text.ts';

/** A shell waits for this with the keyboard dead. */
const PATIENCE_MS = 1500;
const RECENT_TASKS = 30;

type Candidate = [value: string, about?: string];
type Source = (client: Client, typed: string) => Promise<Candidate[]>;

const agentsOf = async (client: Client) => (await client.agents()).agents;

const targets: Source = async (client) =>
  (await agentsOf(client)).flatMap(({ peer, target, description }): Candidate[] => [[peer], [target, description]]);

const peers: Source = async (client) =>
  (await client.peers()).peers.filter(({ role }) => role).map(({ name, state }) => [name, state]);

const tasksWhere =
  (query: Parameters<Client['tasks']>[0]): Source =>
  async (client, typed) => {
    const { tasks } = await client.tasks({ ...query, search: typed, limit: typed ? 1000 : RECENT_TASKS, text: false });
    // An id that a program chose may share its start with others.
    const short = (id: string) => (/^[\da-f]{16}$/.test(id) && typed.length <= 8 ? shortId(id) : id);
    return tasks.map(({ id, state, title }) => [short(id), `${state}: ${title}`]);
  };

const waiting = tasksWhere({ open: true, states: ['waiting'] });

/** By `COMMAND NAME`, or else by `NAME`, where the name is an option's or an argument's. */
const SOURCES = new Map<string, Source>(
  Object.entries({
    '--to': targets,
    '--with': targets,
    '--moderator': targets,
    '--agent': async (client) => (await agentsOf(client)).map(({ name }) => [name]),
    '--tag': async (client) => (await agentsOf(client)).flatMap(({ tags }) => tags.map((tag): Candidate => [tag])),
    '--by': async (client, typed) => [[(await client.status()).name], ...(await peers(client, typed))],
    '--before': tasksWhere({}),
    id: tasksWhere({ children: true }),
    'approve id': waiting,
    'deny id': waiting,
    'cancel id': tasksWhere({ open: true }),
    'peers name': peers,
  } satisfies Record<string, Source>),
);

async function valuesOf(command: Command, name: string, choices: string[] | undefined, typed: string) {
  if (choices) return choices.map((choice): Candidate => [choice]);
  const owner = command.parent?.parent ? command.parent : command;
  const source = SOURCES.get(`${owner.name()} ${name}`) ?? SOURCES.get(name);
  // With no node running there is nothing to offer, and no place to say so.
  return (
    (source &&
      (await within(
        PATIENCE_MS,
        connect().then((client) => source(client, typed)),
      ).catch(() => []))) ||
    []
  );
}

const optionNamed = (command: Command, word: string) =>
  command.options.find(({ long, short, required }) => required && (long === word || short === word));

/** Where the words before the cursor have led: a command, how many arguments it has, and an option that wants a value. */
function follow(program: Command, words: string[]): { command: Command; given: number; option?: Option } {
  let [command, given] = [program, 0];
  let option: Option | undefined;
  for (const word of words) {
    const subcommand = given === 0 && command.commands.find((one) => one.name() === word);
    // Bash makes the "=" of "--to=gpu" a word of its own.
    if (option) option = word === '=' ? option : undefined;
    else if (word.startsWith('-') && word !== '-') option = optionNamed(command, word);
    else if (subcommand) command = subcommand;
    else if (word !== 'help') given += 1;
  }
  return { command, given, option };
}

async function candidatesFor(program: Command, before: string[], typed: string): Promise<Candidate[]> {
  const { command, given, option } = follow(program, before);
  const help = command.createHelp();
  if (option) return valuesOf(command, option.long ?? '', option.argChoices, typed);
  if (typed.startsWith('-'))
    return help.visibleOptions(command).map(({ long = '', description }) => [long, description]);
  if (command.commands.length > 0 && given === 0)
    return help.visibleCommands(command).map((one) => [one.name(), one.description()]);
  const argument = command.registeredArguments[given];
  return argument ? valuesOf(command, argument.name(), argument.argChoices, typed) : [];
}

/** One line for each way to finish the last of `words`. */
export async function complete(program: Command, words: string[]): Promise<string[]> {
  const last = words.at(-1) ?? '';
  const [, flag, value] = /^(--[\w-]+)=(.*)$/s.exec(last) ?? [];
  const typed = last === '=' ? '' : (value ?? last);
  const found = await candidatesFor(program, [...words.slice(0, -1), ...(flag ? [flag] : [])], typed);
  const fitting = found.filter(([one]) => one.startsWith(typed) && /^\P{Cc}+$/u.test(one));
  return [...new Map(fitting.map(([one, about]) => [one, about]))].map(
    ([one, about]) => `${flag ? `${flag}=` : ''}${one}${about ? `\t${oneLine(about, 80)}` : ''}`,
  );
}
