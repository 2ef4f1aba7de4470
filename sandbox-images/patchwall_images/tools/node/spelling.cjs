// Writes a value down, so that two trees' values can be compared as text.
const { createHash } = require("crypto");
const { inspect, types } = require("util");

const [MOST_ITEMS, DEEPEST, LONGEST] = [200, 8, 2000];
const { stringify } = JSON;
const OF_THE_ENGINE = /^(Type|Range|Reference)Error: (Cannot (read|set|convert|destructure|use|mix|assign|create)|Invalid (array|string) length|Maximum call|.* is not (a function|a constructor|iterable|defined))/;

// A test runner may give each file an `Object` of its own.
const isRecord = (value) => typeof value === "object" && !Object.getPrototypeOf(Object.getPrototypeOf(value) ?? Object.prototype);

// Equal for equal values: without the order of keys, or a number's last digits.
function spelt(value, state, depth = 0) {
  const inner = (each) => spelt(each, state, depth + 1);
  if (typeof value === "number") return String(Number.isInteger(value) ? value + 0 : Number(Number(value.toFixed(9)).toPrecision(11)));
  if (typeof value === "string") return stringify(value);
  if (Object(value) !== value) return inspect(value);
  if (depth < DEEPEST) {
    if (Array.isArray(value)) return `[${Array.from(value, inner).join(", ")}]`;
    if (types.isMap(value) || types.isSet(value)) return `new ${value.constructor.name}([${[...value].map(inner).sort().join(", ")}])`;
    if (types.isDate(value) || types.isRegExp(value)) return inspect(value);
    if (value.next && value[Symbol.iterator]) {
      const items = [];
      for (const each of value) if (items.push(each) >= MOST_ITEMS) break;
      return inner(items);
    }
    if (isRecord(value)) {
      return `{${Object.keys(value).sort().map((key) => `${stringify(key)}: ${inner(value[key])}`).join(", ")}}`;
    }
  }
  state.is_plain = false;
  return typeof value === "function" ? "a function" : inspect(value, { depth: 2, breakLength: Infinity, sorted: true });
}

// Long texts that differ still do.
const capped = (text) =>
  text.length <= LONGEST ? text : `${text.slice(0, LONGEST)}... ${createHash("sha256").update(text).digest("hex").slice(0, 16)}`;

function classesOf(error) {
  const names = [];
  for (let kind = Object(error); (kind = Object.getPrototypeOf(kind)); ) names.push(String(kind.constructor?.name));
  return names.length ? names : ["Error"];
}

module.exports = { OF_THE_ENGINE, capped, classesOf, isRecord, spelt };
