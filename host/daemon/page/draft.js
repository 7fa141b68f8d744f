/** @file Working on a hook's JSON. */

/** @import { Json } from "./types.js" */

/**
 * @param {unknown} value
 * @returns {value is Json}
 */
export const isObject = (value) => typeof value === "object" && value !== null && !Array.isArray(value);

/**
 * @param {unknown} value
 * @param {string[]} path
 * @returns {any}
 */
export function valueAt(value, path) {
  return path.reduce((inner, key) => (isObject(inner) && Object.hasOwn(inner, key) ? inner[key] : undefined), value);
}

/**
 * A copy with `value` at `path`. No value removes the key, and any object that this leaves empty.
 * @param {Json} object
 * @param {string[]} path
 * @param {unknown} value
 * @returns {Json}
 */
export function withValue(object, [key = "", ...deeper], value) {
  const old = valueAt(object, [key]);
  const inner = deeper.length ? withValue(isObject(old) ? old : {}, deeper, value) : value;
  const copy = { ...object, [key]: inner };
  if (inner === undefined || (deeper.length && isObject(inner) && Object.keys(inner).length === 0)) delete copy[key];
  return copy;
}

/**
 * The fields of an edit that leads from one version to another. Keys that did not change are left out, so the file
 * keeps their comments, and whatever was done to them meanwhile.
 * @param {Json} before
 * @param {Json} after
 * @param {boolean} [outermost] An edit replaces the objects that lie deeper than `when` and `with` whole.
 * @returns {Json}
 */
export function changedFields(before, after, outermost = true) {
  const changes = Object.keys({ ...before, ...after }).flatMap((key) => {
    const [old, now] = [valueAt(before, [key]), valueAt(after, [key])];
    if (JSON.stringify(old) === JSON.stringify(now)) return [];
    return [[key, outermost && isObject(old) && isObject(now) ? changedFields(old, now, false) : (now ?? null)]];
  });
  return Object.fromEntries(changes);
}
