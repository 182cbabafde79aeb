import { isObject } from "../common/json.ts";

const MAX_SCHEMAS = 100;
const MAX_ENUM_VALUES = 50;

/**
 * The names of a schema's parameters, and their descriptions and allowed values. The walk is breadth
 * first, so that the outer parameters count when a schema is too large to read whole.
 */
export function parameterText(inputSchema: unknown): { names: string; details: string } {
  const names: string[] = [];
  const details: unknown[] = [];
  const schemas = [inputSchema];
  for (const schema of schemas) {
    if (!isObject(schema)) continue;
    const { description, enum: values, properties, $defs, items, anyOf, oneOf, allOf } = schema;
    details.push(description);
    if (Array.isArray(values)) details.push(...values.slice(0, MAX_ENUM_VALUES));
    const room = MAX_SCHEMAS - schemas.length;
    if (room === 0) continue;
    if (isObject(properties)) names.push(...Object.keys(properties).slice(0, room));
    const children = [valuesOf(properties), items, anyOf, oneOf, allOf, valuesOf($defs)];
    schemas.push(...children.flat().filter(isObject).slice(0, room));
  }
  return {
    names: names.join(" "),
    details: details.filter((detail) => typeof detail === "string").join(" "),
  };
}

function valuesOf(value: unknown): unknown[] {
  return isObject(value) ? Object.values(value) : [];
}
