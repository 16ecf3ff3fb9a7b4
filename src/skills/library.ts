// What a person does with skills and roles.
import { statSync } from 'node:fs';
import { findSkills, skillNamed } from './catalog.ts';
import { freshness, lastUsed, setEnabled } from './marks.ts';
import type { Places } from './places.ts';

export { addSkills, removeSkill } from './install.ts';
export { projectAt } from './places.ts';
export { findRoles } from './roles.ts';

export function listSkills(places: Places, now = Date.now()) {
  const { found, problems } = findSkills(places);
  const listed = found.map(({ body: _, ...skill }) => {
    const used = lastUsed(places.home, skill.name);
    // Not the time of its content, which archives and package managers set as they like.
    const since = Math.max(used ?? 0, statSync(skill.path).ctimeMs);
    return { ...skill, lastUsed: used, state: skill.enabled ? freshness(since, now) : 'disabled' };
  });
  return { found: listed, problems };
}

export function switchSkill(places: Places, typed: string, enabled: boolean): string {
  const { name } = skillNamed(findSkills(places).found, typed);
  setEnabled(places.home, name, enabled);
  return name;
}
