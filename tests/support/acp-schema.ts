import schema from '@agentclientprotocol/sdk/schema/v1/schema.json' with { type: 'json' };
import { Ajv2020 } from 'ajv/dist/2020.js';
import { expect } from 'vitest';
import { onStop } from './nodes.ts';

const ajv = new Ajv2020({ strict: false, validateFormats: false }).addSchema(schema, 'acp');

function faultsOf(method, kind, value) {
  const [name] =
    Object.entries(schema.$defs).find(([key, type]) => type['x-method'] === method && kind.test(key)) ?? [];
  if (!name) return [`${method} is not in the schema`];
  return ajv.validate(`acp#/$defs/${name}`, value) ? [] : [`${name}: ${JSON.stringify(value)}`];
}

/** The same stream, but the test fails if a standard message that arrives breaks the SDK's schema. */
export function checked({ readable, writable }) {
  const [asked, faults] = [new Map(), []];
  onStop(() => expect(faults).toEqual([]));
  const writer = writable.getWriter();
  const check = ({ id, method, params, result }) => {
    if (method && !/^[_$]/.test(method)) faults.push(...faultsOf(method, /(Request|Notification)$/, params));
    else if (result && !asked.get(id).startsWith('_')) faults.push(...faultsOf(asked.get(id), /Response$/, result));
  };
  return {
    readable: readable.pipeThrough(
      new TransformStream({
        transform(message, output) {
          check(message);
          output.enqueue(message);
        },
      }),
    ),
    writable: new WritableStream({
      write(message) {
        if (message.method) asked.set(message.id, message.method);
        return writer.write(message);
      },
      close: () => writer.close(),
      abort: (reason) => writer.abort(reason),
    }),
  };
}
