// Reads a document and values as JSON from standard input, compiles every schema
// of the document with Ajv in its strict mode, and prints whether each value is valid.
import { json } from "node:stream/consumers";
import { Ajv } from "ajv";
import formats from "ajv-formats";

/** @typedef {{ document: { components: { schemas: Record<string, object> } }, cases: { pointer: string[], value: unknown }[] }} Input */

const { document, cases } = /** @type {Input} */ (await json(process.stdin));
const ajv = new Ajv({ strict: true, keywords: ["components"] });
formats.default(ajv);

/** @type {Map<string, (value: unknown) => boolean>} */
const validators = new Map();

/**
 * @param {unknown} part
 * @param {string[]} pointer
 */
function compileAll(part, pointer) {
  if (typeof part !== "object" || part === null) return;
  if (pointer.at(-1) === "schema" || pointer.at(-2) === "schemas") {
    validators.set(JSON.stringify(pointer), ajv.compile({ ...part, components: document.components }));
  } else {
    for (const [name, member] of Object.entries(part)) compileAll(member, [...pointer, name]);
  }
}
compileAll(document, []);

console.log(JSON.stringify(cases.map(({ pointer, value }) => {
  const validate = validators.get(JSON.stringify(pointer));
  if (!validate) throw new Error(`there is no schema at ${pointer.join(" ")}`);
  return validate(value);
})));
