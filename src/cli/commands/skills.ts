import type { Command } from 'commander';
import { ago } from '../../base/figures.ts';
import { homeAt } from '../../base/home.ts';
import { command } from '../arguments.ts';
import { err, type Format, note, out, printTable, report } from '../output.ts';
import { oneLine, plain } from '../text.ts';

/** These work on files, so they need no running node. */
async function open() {
  const library = await import('../../skills/library.ts');
  return { ...library, places: { home: homeAt().dir, project: library.projectAt(process.cwd()) } };
}

function warn(problems: string[]): void {
  for (const problem of problems) note(err.yellow(`Skipped ${plain(problem)}`));
}

async function list(flags: Format): Promise<void> {
  const { listSkills, places } = await open();
  const { found, problems } = listSkills(places);
  const rows = found.map(({ name, source, state, lastUsed, description }) => [
    name,
    source,
    state === 'active' ? state : out.yellow(state),
    lastUsed === undefined ? 'never' : ago(lastUsed),
    oneLine(description),
  ]);
  await report(flags, found, () => printTable(['NAME', 'FROM', 'STATE', 'USED', 'DESCRIPTION'], rows));
  for (const { problem } of found) if (problem) note(err.yellow(plain(problem)));
  warn(problems);
}

export function addSkillCommands(program: Command): void {
  const skills = command(program, 'skills', "list and manage the built-in agent's skills on this machine")
    .allowExcessArguments(false)
    .action(list);
  const subcommand = (usage: string, summary: string, examples?: string[]) =>
    command(skills, usage, summary, examples).hook('preAction', (own) => {
      if (skills.opts().json) own.setOptionValue('json', true);
    });

  subcommand('list', 'list the skills of this project, of this user, and the bundled ones').action(list);

  subcommand('add <source>', 'add skills from a folder, a ZIP or a URL', [
    'acpmesh skills add ./release-notes',
    'acpmesh skills add https://example.com/skills/pdf/SKILL.md',
  ])
    .option('--force', 'replace a skill of the same name')
    .action(async (source: string, flags: Format & { force?: boolean }) => {
      const { addSkills, places } = await open();
      const result = await addSkills(places.home, source, flags.force);
      warn(result.skipped.map((path) => `${path}: it is a link, or not a plain file.`));
      if (result.leftOut)
        warn([`the other files in ${result.leftOut}. If they belong to the skill, add that folder with --force.`]);
      await report(flags, result, () => note(`Added ${result.added.join(', ')}.`));
    });

  subcommand('remove <name>', 'delete a skill that was added').action(async (typed: string, flags: Format) => {
    const { removeSkill, places } = await open();
    const name = removeSkill(places, typed);
    await report(flags, { removed: name }, () => note(`Removed ${name}.`));
  });

  for (const [verb, enabled, summary] of [
    ['enable', true, 'offer a disabled skill again'],
    ['disable', false, 'stop offering a skill, and keep its files'],
  ] as const) {
    subcommand(`${verb} <name>`, summary).action(async (typed: string, flags: Format) => {
      const { switchSkill, places } = await open();
      const name = switchSkill(places, typed, enabled);
      await report(flags, { name, enabled }, () => note(`${name} is ${verb}d.`));
    });
  }

  command(program, 'roles', 'list the roles that --role takes').action(async (flags: Format) => {
    const { findRoles, places } = await open();
    const { found, problems } = findRoles(places);
    const rows = found.map(({ name, source, description }) => [name, source, oneLine(description)]);
    await report(flags, found, () => printTable(['NAME', 'FROM', 'DESCRIPTION'], rows));
    warn(problems);
  });
}
