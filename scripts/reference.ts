import { Config } from '../src/node/config.ts';
import { Report } from '../src/node/mcp/report.ts';
import { tools } from '../src/node/mcp/server.ts';
import { EXTENSION, operations } from '../src/node/operations.ts';
import { types } from './declarations.ts';
import { jsonSchemaOf, TypeText } from './type-text.ts';

const NOTICE = '<!-- Generated from the schemas by `npm run docs`. -->';

const page = (title: string, parts: string[]) => `${[NOTICE, `# ${title}`, ...parts].join('\n\n')}\n`;
const code = (text: string) => `\`\`\`ts\n${text}\n\`\`\``;

function methodsPage(): string {
  const own = [...operations].filter(([, { access }]) => access === 'owner');
  const between = [...operations].filter(([, { access }]) => access !== 'owner');
  return page('Operations', [
    `Each is a method of the [library](../library.md), and the ACP extension method \`${EXTENSION}NAME\`.`,
    ...own.flatMap(([name, { summary, input, output }]) => [
      `## ${name}`,
      `${summary}.`,
      code(`type Input = ${types.of(input, 'input')};\ntype Output = ${types.of(output, 'output')};`),
    ]),
    '## Types',
    code(types.declarations()),
    '## Between nodes',
    'These are part of the mesh protocol, and change with its version.',
    ['| Method | Who may call it | What it does |', '|---|---|---|']
      .concat(
        between.map(
          ([name, { access, summary }]) =>
            `| \`${name}\` | ${access === 'peer' ? 'Members and workers' : 'Members'} | ${summary} |`,
        ),
      )
      .join('\n'),
  ]);
}

function toolsPage(): string {
  const toolTypes = new TypeText({ Report });
  return page('MCP tools', [
    'See [Agents that delegate](../mcp.md).',
    ...Object.entries(tools).flatMap(([name, { description, input, output }]) => [
      `## ${name}`,
      description,
      code(`type Input = ${toolTypes.of(input, 'input')};\ntype Output = ${toolTypes.of(output, 'output')};`),
    ]),
    '## Types',
    code(toolTypes.declarations()),
  ]);
}

/** By path. A test holds the committed files to these. */
export const generatedFiles = (): Record<string, string> => ({
  'docs/reference/operations.md': methodsPage(),
  'docs/reference/tools.md': toolsPage(),
  'docs/reference/config.md': page('config.yaml', [
    'Every key. See [Configuration](../configuration.md). Editors can check a file against `configs/schema.json`.',
    code(`type Config = ${new TypeText().of(Config, 'input')};`),
  ]),
  // The default name is that of the machine that runs this.
  'configs/schema.json': `${JSON.stringify(
    jsonSchemaOf(Config, 'input'),
    (_, value) => (/Default:/.test(value?.description) ? { ...value, default: undefined } : value),
    2,
  )}\n`,
});
