import * as z from 'zod';

type Schema = z.core.JSONSchema.JSONSchema;

export const jsonSchemaOf = (schema: z.ZodType, io: 'input' | 'output'): Schema =>
  z.toJSONSchema(schema, { io, unrepresentable: 'any' });

const asSchema = (value: unknown): Schema => (typeof value === 'object' && value ? (value as Schema) : {});
const keyOf = ({ $schema, description, default: _, ...rest }: Schema) => JSON.stringify(rest);
const isEmpty = (value: unknown) => typeof value === 'object' && Object.keys(value ?? {}).length === 0;

/** Writes schemas as TypeScript types, for the package's declarations and for the reference pages. */
export class TypeText {
  readonly #named: Record<string, Schema>;
  readonly #names: Map<string, string>;

  constructor(named: Record<string, z.ZodType> = {}) {
    this.#named = Object.fromEntries(
      Object.entries(named).map(([name, schema]) => [name, jsonSchemaOf(schema, 'output')]),
    );
    this.#names = new Map(Object.entries(this.#named).map(([name, schema]) => [keyOf(schema), name]));
  }

  declarations(prefix = ''): string {
    return Object.entries(this.#named)
      .map(([name, schema]) => `${prefix}type ${name} = ${this.#spelt(schema, '')};`)
      .join('\n\n');
  }

  of(schema: z.ZodType, io: 'input' | 'output', indent = ''): string {
    return this.#text(jsonSchemaOf(schema, io), indent);
  }

  #text(schema: Schema, indent: string): string {
    return this.#names.get(keyOf(schema)) ?? this.#spelt(schema, indent);
  }

  #spelt(schema: Schema, indent: string): string {
    const values = schema.const === undefined ? schema.enum : [schema.const];
    if (values) return values.map((value) => JSON.stringify(value)).join(' | ');
    const either =
      schema.anyOf ?? schema.oneOf ?? (Array.isArray(schema.type) && schema.type.map((type) => ({ type })));
    if (either) return [...new Set(either.map((one) => this.#text(one, indent)))].join(' | ');
    if (schema.type === 'array') {
      const item = this.#text(asSchema(schema.prefixItems?.[0] ?? schema.items), indent);
      return /^\w+$/.test(item) ? `${item}[]` : `Array<${item}>`;
    }
    if (schema.type === 'object') return this.#object(schema, indent);
    return schema.type === 'integer' ? 'number' : String(schema.type ?? 'unknown');
  }

  #object({ properties, required = [], additionalProperties: others }: Schema, indent: string): string {
    if (!properties) return `Record<string, ${this.#text(asSchema(others), indent)}>`;
    const inner = `${indent}  `;
    const fields = Object.entries(properties).map(([name, value]) => {
      const field = asSchema(value);
      const isOptional = !required.includes(name);
      const shown = isOptional && field.default !== undefined && !isEmpty(field.default) && field.type !== 'object';
      const told = field.description?.includes('Default:');
      const comment = [field.description, shown && !told && `Default: ${JSON.stringify(field.default)}`]
        .filter(Boolean)
        .join('. ');
      const line = `${inner}${name}${isOptional ? '?' : ''}: ${this.#text(field, inner)};`;
      return comment ? `${inner}/** ${comment} */\n${line}` : line;
    });
    if (others) fields.push(`${inner}[more: string]: unknown;`);
    return fields.length === 0 ? '{}' : `{\n${fields.join('\n')}\n${indent}}`;
  }
}
