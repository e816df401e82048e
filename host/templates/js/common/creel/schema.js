// A few types for a project that does without zod. Each is a JSON Schema that an editor can follow.

/**
 * @template T
 * @typedef {{ schema: Record<string, any>, optional?: boolean, value?: T }} Type
 */

/** @typedef {Record<string, Type<any>>} Shape */

/**
 * @template {Shape} S
 * @typedef {{ [K in keyof S]: S[K] extends Type<infer T> ? T : never }} Values
 */

/** @type {(description?: string) => Type<string>} */
export const string = (description) => ({ schema: { type: "string", description } });

/** @type {(description?: string) => Type<number>} */
export const number = (description) => ({ schema: { type: "number", description } });

/** @type {(description?: string) => Type<number>} */
export const integer = (description) => ({ schema: { type: "integer", description } });

/** @type {(description?: string) => Type<boolean>} */
export const boolean = (description) => ({ schema: { type: "boolean", description } });

/** @type {<const T extends string>(choices: T[], description?: string) => Type<T>} */
export const oneOf = (choices, description) => ({
  schema: { type: "string", enum: choices, description },
});

/** @type {<T>(item: Type<T>, description?: string) => Type<T[]>} */
export const array = (item, description) => ({
  schema: { type: "array", items: item.schema, description },
});

/** @type {<T>(type: Type<T>) => Type<T | undefined>} */
export const optional = (type) => ({ ...type, optional: true });

/** @type {<S extends Shape>(shape: S, description?: string) => Type<Values<S>>} */
export const object = (shape, description) => ({
  schema: {
    type: "object",
    properties: Object.fromEntries(Object.entries(shape).map(([key, type]) => [key, type.schema])),
    required: Object.keys(shape).filter((key) => !shape[key].optional),
    additionalProperties: false,
    description,
  },
});

/**
 * The first place where a value is not of its type.
 * @param {Record<string, any>} schema
 * @param {any} value
 * @param {string} key
 * @returns {{ key: string, message: string } | undefined}
 */
export function findMistake(schema, value, key = "") {
  const kind = Array.isArray(value) ? "array" : typeof value;
  if (schema.type === "integer" ? !Number.isInteger(value) : kind !== schema.type) {
    return { key, message: `expected a value of the type \`${schema.type}\`` };
  }
  if (schema.enum?.includes(value) === false) {
    return { key, message: `expected one of ${JSON.stringify(schema.enum)}` };
  }
  if (Array.isArray(value)) {
    return value.map((item, i) => findMistake(schema.items, item, `${key}[${i}]`)).find(Boolean);
  }
  if (kind !== "object") return undefined;
  const known = Object.keys(schema.properties);
  const mistakes = [...Object.keys(value), ...schema.required].map((name) => {
    const inner = key ? `${key}.${name}` : name;
    return known.includes(name)
      ? findMistake(schema.properties[name], value[name], inner)
      : { key: inner, message: `unknown key, expected one of ${JSON.stringify(known)}` };
  });
  return mistakes.find(Boolean);
}
