import { basename } from 'node:path';
import { MeshError } from '../base/errors.ts';
import { suggest } from '../base/suggest.ts';
import { badFile, normalName, readFrontMatter } from './front-matter.ts';
import { checkProjectFile, collect, type Folder, foldersOf, type Places } from './places.ts';
import { ROLE_CHARS, Role } from './role.ts';

export interface RoleFile extends Role {
  description: string;
  source: Folder['source'];
  path: string;
}

function readRole(path: string, source: Folder['source']): RoleFile {
  const { name, description, body, text, list } = readFrontMatter(path, basename(path).slice(0, -'.md'.length));
  const [turns, model] = [text('max-turns'), text('model')];
  if (turns !== undefined && !/^[1-9]\d{0,5}$/.test(turns))
    throw badFile(path, `"max-turns" must be a whole number above 0, and is "${turns}".`);
  if (body === '' || body.length > ROLE_CHARS)
    throw badFile(path, `after its front matter it needs a prompt, of at most ${ROLE_CHARS} characters.`);
  return {
    name,
    description,
    prompt: body,
    tools: list('tools'),
    model: model === 'inherit' ? undefined : model,
    maxTurns: turns === undefined ? undefined : Number(turns),
    source,
    path,
  };
}

export function findRoles(places: Places): { found: RoleFile[]; problems: string[] } {
  return collect(foldersOf('roles', places), (path, { source }) => {
    if (!/\.md$/i.test(path) || /^readme\.md$/i.test(basename(path))) return undefined;
    if (source === 'project' && places.project) checkProjectFile(places.project.root, path);
    return readRole(path, source);
  });
}

export function resolveRole(typed: string, places: Places): Role {
  const { found, problems } = findRoles(places);
  const name = normalName(typed);
  // Another role of that name must not quietly stand in for a broken one.
  const broken = problems.find((problem) => problem.toLowerCase().includes(`/${name}.md: `));
  if (broken) throw new MeshError('config', broken);
  const role = found.find((one) => one.name === name);
  if (role) return Role.parse(role);
  const names = found.map((one) => one.name);
  throw new MeshError('usage', `There is no role "${typed}".${suggest(name, names)} List them with: acpmesh roles`);
}
