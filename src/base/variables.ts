import type { Environment } from './environment.ts';
import type { YamlFile } from './yaml-file.ts';

const VARIABLE = /\$(\$?)\{(\w+)\}/g;

/** A function that fills in each `${NAME}` in a value of `file`, at any depth, and adds what it put there to `secrets`. */
export function expander(file: YamlFile, env: Environment, secrets: string[] = []) {
  const fill = (text: string, at: string[]) =>
    text.replace(VARIABLE, (whole, escaped: string, name: string) => {
      const value = escaped ? whole.slice(1) : env[name];
      if (value === undefined) throw file.fault(at, `${name} is not set in the node's environment.`);
      if (!escaped) secrets.push(value);
      return value;
    });
  return function expand<T>(value: T, at: string[]): T {
    if (typeof value === 'string') return fill(value, at) as T;
    if (typeof value !== 'object' || value === null) return value;
    const entries = Object.entries(value).map(([key, inner]) => [key, expand(inner, [...at, key])]);
    return (Array.isArray(value) ? entries.map(([, inner]) => inner) : Object.fromEntries(entries)) as T;
  };
}

/** The names that `expander` would look up for `value`. */
export const variablesIn = (value: unknown): string[] =>
  [...JSON.stringify([value]).matchAll(VARIABLE)].flatMap(([, escaped, name = '']) => (escaped ? [] : name));
