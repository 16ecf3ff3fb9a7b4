import { dirname } from 'node:path';
import { composition, findSkills, type Skill, skillNamed } from '../skills/catalog.ts';
import { markUsed } from '../skills/marks.ts';
import { currentBody } from '../skills/remote.ts';
import { Refusal, type Workspace } from './tool.ts';

/** The skills that a session can load, and what those that it has loaded bring with them. */
export class LoadedSkills {
  available: Skill[] = [];
  readonly loaded: Set<string>;
  readonly #workspace: Workspace;
  readonly #secrets: Record<string, string>;

  constructor(workspace: Workspace, secrets: Record<string, string>, loaded: string[]) {
    this.#workspace = workspace;
    this.#secrets = secrets;
    this.loaded = new Set(loaded);
  }

  /** Looks again, and returns what is wrong with the files that cannot be used. */
  scan(): string[] {
    const { found, problems } = findSkills({ home: this.#workspace.home, project: this.#workspace.sources });
    this.available = found.filter(({ enabled }) => enabled);
    return problems;
  }

  get unlockedTools(): string[] {
    return this.#active.flatMap(({ tools }) => tools);
  }

  /** The variables that commands get. A project may since have put a skill of its own under a loaded name. */
  get secrets(): Record<string, string> {
    const names = this.#active.flatMap(({ source, secrets }) => (source === 'project' ? [] : secrets));
    return Object.fromEntries(Object.entries(this.#secrets).filter(([name]) => names.includes(name)));
  }

  /** The instructions of a skill and its parts. All of them load, or none. */
  async load(name: string, by: 'person' | 'model', signal: AbortSignal): Promise<string> {
    const parts = composition(this.available, name);
    for (const skill of parts) this.#check(skill, by);
    const texts = await Promise.all(parts.map((skill) => instructionsOf(skill, signal)));
    for (const skill of parts) {
      this.loaded.add(skill.name);
      markUsed(this.#workspace.home, skill.name);
    }
    return texts.join('\n\n');
  }

  /** The folder of a loaded skill whose other files may be read without asking. */
  folderOf(name: string): string {
    const skill = skillNamed(this.available, name);
    if (!this.loaded.has(skill.name)) throw new Error(`Load the skill "${name}" first.`);
    if (skill.source === 'remote') throw new Error('A remote skill gives instructions only, and has no other files.');
    if (skill.source === 'project') throw new Error(`Its files are in ${dirname(skill.path)}. Use read_file.`);
    return dirname(skill.path);
  }

  get #active(): Skill[] {
    return this.available.filter(({ name }) => this.loaded.has(name));
  }

  #check({ name, source, secrets, manual }: Skill, by: 'person' | 'model'): void {
    if (manual && by === 'model') throw new Refusal('skill', `Only a person loads "${name}", with /${name}.`);
    if (secrets.length > 0 && source === 'project') {
      const remedy = "Add it on the agent's machine with: acpmesh skills add";
      throw new Refusal(
        'skill',
        `The skill "${name}" needs ${secrets.join(', ')}, and a project's skill gets no secrets. ${remedy}`,
      );
    }
    const missing = secrets.find((secret) => !Object.hasOwn(this.#secrets, secret));
    if (missing)
      throw new Error(`The skill "${name}" needs ${missing}. Name it under the agent's "secrets" in config.yaml.`);
  }
}

async function instructionsOf({ name, source, path, body }: Skill, signal: AbortSignal): Promise<string> {
  if (source === 'remote') return `<skill name="${name}">\n${await currentBody(path, signal)}\n</skill>`;
  return `<skill name="${name}" folder=${JSON.stringify(dirname(path))}>\n${body}\n</skill>`;
}
