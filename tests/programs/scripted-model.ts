// Usage: scripted-model [PORT] [LOG]. Prints its URL, and appends each request to LOG as a line of JSON.
import { appendFileSync } from 'node:fs';
import { startScriptedModel } from '../support/scripted-model.ts';

const [port = '0', log] = process.argv.slice(2);
const model = await startScriptedModel({
  port: Number(port),
  onRequest: log ? (request) => appendFileSync(log, `${JSON.stringify(request)}\n`) : undefined,
});
console.log(model.url);
