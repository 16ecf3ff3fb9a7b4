import { readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { homeAt } from '../../src/base/home.ts';
import { loadConfig } from '../../src/node/load-config.ts';
import { ROOT, scratch } from '../support/nodes.ts';

function load(text, home = homeAt(scratch())) {
  writeFileSync(home.config, text);
  return loadConfig(home, new Proxy({}, { get: (_, name) => (name === 'UNSET' ? undefined : 'from-the-environment') }));
}

test.each(readdirSync(join(ROOT, 'configs')).filter((file) => file.endsWith('.yaml')))(
  'configs/%s loads, also as Windows saves it',
  (file) => {
    const [text, home] = [readFileSync(join(ROOT, 'configs', file), 'utf8'), homeAt(scratch())];
    const config = load(text, home);
    expect(text).toContain(`name: ${config.name}`);
    expect(load(`\ufeff${text.replaceAll('\n', '\r\n')}\r\n\r\n`, home)).toEqual(config);
  },
);

test('no config, an empty one and keys left blank all give the defaults', () => {
  const home = homeAt(scratch());
  const defaults = loadConfig(home);
  expect(defaults).toMatchObject({
    listen: { host: '0.0.0.0', port: 7420 },
    http: { host: '127.0.0.1', port: 7421 },
    mdns: true,
  });
  expect(defaults.workDir.startsWith(`${home.dir}/`)).toBe(false);
  for (const text of ['', '# nothing\n', 'tags:\nlisten:\n']) expect(load(text, home)).toEqual(defaults);
});

test.each([
  [
    'name: a\nagents:\n  x:\n    preset: claude\n    slot: 2\n',
    /config\.yaml:5: agents\.x\.slot: Unknown key\. Did you mean "slots"\?/,
  ],
  ['\nMDNS: false\n', /:2: MDNS: .*"mdns"/],
  ['agents:\n  x: { preset: Claude }\n', /:2: agents\.x\.preset: .*Did you mean "claude"/],
  ['listen:\n  port: high\n', /:2: listen\.port: .*number/],
  ['agents:\n  x:\n    slots: 1\n', /:2: agents\.x: .*exactly one of/],
  ['agents:\n  x:\n    command: node agent.js\n', /:3: agents\.x\.command: Expected a list/],
  ['agents:\n  a/b: { preset: claude }\n', /:2: agents\.a\/b: A name is/],
  ['peers:\n  - 10.0.0.1:7420\n  - gpu\n', /:3: peers\.1: Expected HOST:PORT/],
  ['agents:\n  x:\n    model: { name: m }\n', /:3: agents\.x\.model\.baseUrl: Give the server/],
  ['agents:\n  x:\n    preset: claude\n    tools: [read]\n', /:4: agents\.x\.tools: Only an agent with a "model"/],
  ['name: a\nname: b\n', /:2: .*unique/],
  ['http: { host: 0.0.0.0 }\n', /:1: http\.host: .*loopback/],
  [`agents:\n  x:\n    preset: claude\n    env:\n      K: \${UNSET}\n`, /:5: agents\.x\.env\.K: UNSET is not set/],
  [Buffer.from('\ufeffname: a\n', 'utf16le'), /not UTF-8/],
])('a mistake is named by file, line and key: %j', (text, expected) => {
  expect(() => load(text)).toThrow(expected);
});
