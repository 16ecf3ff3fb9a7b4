// What the deploying node and the container agree on. The Dockerfile makes these paths.

export const DATA_DIR = '/data';
/** Holds one file for each revision, so that a replaced container can start again as it was. */
export const SETTINGS_DIR = `${DATA_DIR}/settings`;
export const REVISION_VARIABLE = 'ACPMESH_REVISION';
export const LINK_PORT = 7420;
export const USER_ID = 1000;

export const settingsPath = (revision: string): string => `${SETTINGS_DIR}/${revision}.json`;

/** A command of `src/node/container.ts`. */
export const inContainer = (...args: string[]): string[] => ['node', '/opt/acpmesh/dist/container.js', ...args];

export interface Settings {
  version: 1;
  config: Record<string, unknown>;
  env: Record<string, string>;
}
