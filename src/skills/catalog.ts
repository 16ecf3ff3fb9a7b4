import { basename, join } from 'node:path';
import { MeshError } from '../base/errors.ts';
import { suggest } from '../base/suggest.ts';
import { type Document, isSkillFile, normalName, readFrontMatter } from './front-matter.ts';
import { disabledDir } from './marks.ts';
import { checkProjectFile, collect, entriesOf, type Folder, foldersOf, type Places } from './places.ts';
import { REMOTE_FILE, readRemote } from './remote.ts';

export interface Skill {
  name: string;
  description: string;
  source: Folder['source'] | 'remote';
  /** Its SKILL.md or, for a remote skill, its cache. */
  path: string;
  url?: string;
  enabled: boolean;
  /** Only a person loads it, with `/name`. */
  manual: boolean;
  body: string;
  /** Hidden tools that it unlocks. */
  tools: string[];
  secrets: string[];
  /** Other skills that load with it. */
  skills: string[];
}

export function findSkills(places: Places): { found: Skill[]; problems: string[] } {
  const disabled = entriesOf(disabledDir(places.home));
  const basics = ({ name, description, body, text }: Document) => ({
    name,
    description,
    body,
    enabled: !disabled.includes(name),
    manual: /^(true|yes)$/i.test(text('disable-model-invocation') ?? ''),
  });
  return collect(foldersOf('skills', places), (dir, { source }): Skill | undefined => {
    const entries = entriesOf(dir);
    const file = entries.find(isSkillFile);
    if (file === undefined) {
      // A project's own pointer would make the node fetch whatever a caller liked.
      if (source !== 'user' || !entries.includes(REMOTE_FILE)) return undefined;
      const path = join(dir, REMOTE_FILE);
      const { url, document } = readRemote(path);
      return { ...basics(document), source: 'remote', path, url, tools: [], secrets: [], skills: [] };
    }
    const path = join(dir, file);
    if (source === 'project' && places.project) checkProjectFile(places.project.root, path);
    const document = readFrontMatter(path, basename(dir));
    const { list } = document;
    return {
      ...basics(document),
      source,
      path,
      tools: list('allowed-tools') ?? list('tools') ?? [],
      secrets: list('secrets') ?? list('secret') ?? [],
      skills: list('skills') ?? [],
    };
  });
}

export function skillNamed(skills: Skill[], typed: string): Skill {
  const skill = skills.find(({ name }) => name === normalName(typed));
  if (skill) return skill;
  const names = skills.map(({ name }) => name);
  throw new MeshError('not_found', `There is no skill "${typed}".${suggest(typed, names)}`);
}

/** A skill and all that it is composed of, each once, even if they name each other. */
export function composition(skills: Skill[], name: string): Skill[] {
  const all = new Set([skillNamed(skills, name)]);
  const names = skills.map((one) => one.name);
  for (const skill of all) {
    for (const typed of skill.skills) {
      const part = skills.find((one) => one.name === normalName(typed));
      if (!part) {
        const through = skill.name === normalName(name) ? '' : `, through "${skill.name}",`;
        const problem = `The skill "${name}" needs${through} the skill "${typed}", which is missing or disabled.`;
        throw new MeshError('not_found', `${problem}${suggest(typed, names)}`);
      }
      all.add(part);
    }
  }
  return [...all];
}
