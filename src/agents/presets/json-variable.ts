import { MeshError } from '../../base/errors.ts';
import type { Env } from '../preset.ts';

type Json = Record<string, unknown>;

// Strings come first in both, so that nothing inside one is taken for a comment or a comma.
const COMMENT = /("(?:\\.|[^"\\])*")|\/\/.*|\/\*[\s\S]*?\*\//g;
const TRAILING_COMMA = /("(?:\\.|[^"\\])*")|,(?=\s*[}\]])/g;

const isObject = (value: unknown): value is Json => typeof value === 'object' && !!value && !Array.isArray(value);

/** Reads an object from JSON that may have comments and trailing commas. */
export function parseSettings(text: string): Json | undefined {
  try {
    const value: unknown = JSON.parse(text.replace(COMMENT, '$1').replace(TRAILING_COMMA, '$1'));
    return isObject(value) ? value : undefined;
  } catch {
    return undefined;
  }
}

/** Lays `ours` over the JSON in the variable `name`, keeping whatever else the user put there. */
export function extendVariable(env: Env, name: string, ours: Json): Record<string, string> {
  const theirs = parseSettings(env[name] || '{}');
  if (!theirs) throw new MeshError('agent_error', `${name} is not a JSON object. Correct it, or unset it.`);
  return { [name]: JSON.stringify(merge(theirs, ours)) };
}

function merge(under: unknown, over: unknown): unknown {
  if (!isObject(under) || !isObject(over)) return over;
  return {
    ...under,
    ...Object.fromEntries(Object.entries(over).map(([key, value]) => [key, merge(under[key], value)])),
  };
}
