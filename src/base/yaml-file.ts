import { type Document, isMap, isNode, isScalar, LineCounter, parseDocument, visit } from 'yaml';
import type * as z from 'zod';
import { MeshError, messageOf } from './errors.ts';
import { MIB } from './limits.ts';
import { explain } from './validate.ts';

type Path = readonly PropertyKey[];

/** A YAML file whose every complaint names the file, the line and the key. */
export class YamlFile {
  readonly #name: string;
  readonly #lines = new LineCounter();
  readonly #document: Document;

  constructor(name: string, text: string) {
    this.#name = name;
    if (text.length > MIB) throw new MeshError('config', `${name} is larger than 1 MiB.`);
    if (text.includes('\0')) throw new MeshError('config', `${name} is not UTF-8 text. Save it again as UTF-8.`);
    this.#document = parseDocument(text, { lineCounter: this.#lines, prettyErrors: false, merge: true });
    const [error] = this.#document.errors;
    if (error) throw new MeshError('config', `${name}:${this.#lines.linePos(error.pos[0]).line}: ${error.message}`);
  }

  /** A key with nothing after it counts as absent, unless `emptyMaps` names it. */
  parse<S extends z.ZodType>(schema: S, emptyMaps: string[] = []): z.output<S> {
    const document = this.#document.clone();
    visit(document, {
      Pair: (_, pair) => {
        if (pair.value !== null && !(isScalar(pair.value) && pair.value.value === null)) return undefined;
        if (!emptyMaps.includes(String(pair.key))) return visit.REMOVE;
        pair.value = document.createNode({});
        return undefined;
      },
    });
    let data: unknown;
    try {
      data = document.toJS() ?? {};
    } catch (error) {
      throw new MeshError('config', `${this.#name}: ${messageOf(error)}`);
    }
    const result = schema.safeParse(data, { error: explain });
    if (result.success) return result.data;
    // A misspelt key is usually the cause of any other complaint about the same map.
    const unknown = result.error.issues.filter((issue) => issue.code === 'unrecognized_keys');
    const faults =
      unknown.length > 0
        ? unknown.map(({ path, keys, message }) => ({ path: [...path, keys[0] ?? ''], message }))
        : result.error.issues;
    throw new MeshError(
      'config',
      faults
        .slice(0, 10)
        .map(({ path, message }) => this.fault(path, message).message)
        .join('\n'),
    );
  }

  fault(path: Path, message: string): MeshError {
    const key = path.length > 0 ? ` ${path.join('.')}:` : '';
    return new MeshError('config', `${this.#name}:${this.#lineOf(path)}:${key} ${message}`);
  }

  #lineOf(path: Path): number {
    if (path.length === 0) return 1;
    const parent = this.#document.getIn(path.slice(0, -1), true);
    const node = isMap(parent)
      ? parent.items.find(({ key }) => String(key) === path.at(-1))?.key
      : this.#document.getIn(path, true);
    return isNode(node) && node.range ? this.#lines.linePos(node.range[0]).line : this.#lineOf(path.slice(0, -1));
  }
}
