import { homedir } from 'node:os';
import { resolve } from 'node:path';
import { readText } from '../base/files.ts';
import type { Home } from '../base/home.ts';
import { YamlFile } from '../base/yaml-file.ts';
import { Config } from './config.ts';

const VARIABLE = /\$(\$?)\{(\w+)\}/g;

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
  const expand = (text: string, at: string[]) =>
    text.replace(VARIABLE, (whole, escaped: string, name: string) => {
      const value = escaped ? whole.slice(1) : env[name];
      if (value === undefined) throw file.fault(at, `${name} is not set in the node's environment.`);
      if (!escaped) secrets.push(value);
      return value;
    });

  const names = new Set<string>();
  for (const [name, agent] of Object.entries(config.agents ?? {})) {
    if (names.has(name.toLowerCase()))
      throw file.fault(['agents', name], 'Another agent has this name in another letter case.');
    names.add(name.toLowerCase());
    for (const [key, value] of Object.entries(agent.env)) agent.env[key] = expand(value, ['agents', name, 'env', key]);
    // Never relative to the task's directory, whose files the caller chooses.
    for (const argv of [agent.command, agent.program]) if (argv && /[\\/]/.test(argv[0])) argv[0] = pathOf(argv[0]);
  }
  for (const [name, dir] of Object.entries(config.dirs)) config.dirs[name] = pathOf(dir);
  return { ...config, workDir: pathOf(config.workDir ?? `${home.dir}-work`), secrets };
}
