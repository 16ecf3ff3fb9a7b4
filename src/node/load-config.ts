import { homedir } from 'node:os';
import { resolve } from 'node:path';
import { keyVariablesOf } from '../agents/model-agent.ts';
import { expandSettings } from '../base/builtin-settings.ts';
import { readText } from '../base/files.ts';
import type { Home } from '../base/home.ts';
import { expander } from '../base/variables.ts';
import { YamlFile } from '../base/yaml-file.ts';
import { Config } from './config.ts';

export interface LoadedConfig extends Config {
  workDir: string;
  /** The values that `${NAME}` stood for, to be kept out of logs and errors. */
  secrets: string[];
}

/** Reads the home's config, if it has one, and settles its paths and variables. */
export function loadConfig(home: Home, env = process.env): LoadedConfig {
  const file = new YamlFile(home.config, readText(home.config) ?? '');
  const config = file.parse(Config, ['agents']);
  const secrets: string[] = [];
  const pathOf = (path: string) => resolve(home.dir, path.replace(/^~(?=$|\/)/, homedir()));
  const expand = expander(file, env, secrets);

  const names = new Set<string>();
  for (const [name, agent] of Object.entries(config.agents ?? {})) {
    if (names.has(name.toLowerCase()))
      throw file.fault(['agents', name], 'Another agent has this name in another letter case.');
    names.add(name.toLowerCase());
    if (agent.model) Object.assign(agent, { keyVariables: keyVariablesOf(agent) });
    for (const [key, value] of Object.entries(agent.env)) agent.env[key] = expand(value, ['agents', name, 'env', key]);
    agent.headers &&= expand(agent.headers, ['agents', name, 'headers']);
    agent.url &&= expand(agent.url, ['agents', name, 'url']);
    expandSettings(agent, (value, key) => expand(value, ['agents', name, key]));
    // Never relative to the task's directory, whose files the caller chooses.
    for (const argv of [agent.command, agent.program]) if (argv && /[\\/]/.test(argv[0])) argv[0] = pathOf(argv[0]);
  }
  for (const [name, dir] of Object.entries(config.dirs)) config.dirs[name] = pathOf(dir);
  return { ...config, workDir: pathOf(config.workDir ?? `${home.dir}-work`), secrets };
}
