// What a person does with skills and roles.
import { statSync } from 'node:fs';
import { messageOf } from '../base/errors.ts';
import { composition, findSkills, type Skill, skillNamed } from './catalog.ts';
import { freshness, lastUsed, setEnabled } from './marks.ts';
import type { Places } from './places.ts';

export { addSkills, removeSkill } from './install.ts';
export { projectAt } from './places.ts';
export { findRoles } from './roles.ts';

function missingPart(enabled: Skill[], name: string): string | undefined {
  try {
    composition(enabled, name);
    return undefined;
  } catch (error) {
    return messageOf(error);
  }
}

export function listSkills(places: Places, now = Date.now()) {
  const { found, problems } = findSkills(places);
  const enabled = found.filter((skill) => skill.enabled);
  const listed = found.map(({ body: _, ...skill }) => {
    const used = lastUsed(places.home, skill.name);
    // Not the time of its content, which archives and package managers set as they like.
    const since = Math.max(used ?? 0, statSync(skill.path).ctimeMs);
    const problem = skill.enabled ? missingPart(enabled, skill.name) : undefined;
    const state = problem ? 'incomplete' : skill.enabled ? freshness(since, now) : 'disabled';
    return { ...skill, lastUsed: used, state, problem };
  });
  return { found: listed, problems };
}

export function switchSkill(places: Places, typed: string, enabled: boolean): string {
  const { name } = skillNamed(findSkills(places).found, typed);
  setEnabled(places.home, name, enabled);
  return name;
}
