import { type BuiltinSettings, KEY_VARIABLES, keyOf } from '../base/builtin-settings.ts';
import { type Environment, redactor } from '../base/environment.ts';

/** Short values, such as the "none" that a local server takes for a key, would match ordinary words. */
const MIN_SECRET_CHARS = 8;

function secretValues({ model, secrets = {} }: BuiltinSettings, env: Environment): string[] {
  const signing = Object.entries(model.headers).filter(([name]) => /key|token|auth/i.test(name));
  const values = [
    keyOf(model, env) ?? '',
    ...signing.map(([, value]) => value.replace(/^\w+ /, '')),
    ...Object.values(secrets),
  ];
  return values.filter((value) => value.length >= MIN_SECRET_CHARS);
}

/** `env` without any provider's key, or anything that holds this model's key or a skill's secret. */
export function commandEnvironment(settings: BuiltinSettings, env: Environment): Environment {
  const names = [...Object.values(KEY_VARIABLES).flat(), ...Object.keys(settings.secrets ?? {})];
  const values = secretValues(settings, env);
  const isKept = ([name, value = '']: [string, string | undefined]) =>
    !names.includes(name) && !values.some((secret) => value.includes(secret));
  return Object.fromEntries(Object.entries(env).filter(isKept));
}

export const secretHider = (settings: BuiltinSettings, env: Environment): ((text: string) => string) =>
  redactor({}, secretValues(settings, env));
