// Writes down the arguments with which the tests call some functions, or what those calls give.
const { createHash } = require("crypto");
const { openSync, writeSync } = require("fs");
const { inspect, types } = require("util");
const { OF_THE_ENGINE, capped, classesOf, isRecord, spelt } = require("./spelling.cjs");

const [FIRST_LOOKS, MOST_CALLS, MOST_ITEMS, LONGEST] = [200, 300, 60, 400];
const { stringify } = JSON;
const [seen, looks, written] = [new Set(), new Map(), new Map()];
let log;

// Throws unless it is small and plain. Looking at it runs none of the project's code.
function data(value, room = { left: MOST_ITEMS }) {
  const inner = (each) => data(each, room);
  const fits = room.left-- > 0 && !types.isProxy(value);
  if (fits && (value === null || typeof value === "boolean" || Number.isFinite(value))) return value;
  if (fits && typeof value === "string" && value.length <= LONGEST) return value;
  if (!fits || typeof value !== "object" || (Array.isArray(value) && value.length > room.left)) throw room;
  if (types.isDate(value)) return ["new Date", Date.prototype.toISOString.call(value)];
  if (types.isSet(value)) return ["new Set", Array.from(Set.prototype.values.call(value), inner)];
  if (types.isMap(value)) return ["new Map", Array.from(Map.prototype.entries.call(value), (pair) => pair.map(inner))];
  const field = (key) => inner(Object.getOwnPropertyDescriptor(value, key).value);
  if (Array.isArray(value)) return ["[]", Array.from(value.keys(), field)];
  if (!isRecord(value)) throw room;
  return ["{}", Object.keys(value).map((key) => [key, field(key)])];
}

// An array of its one value, or an empty one.
function plain(value) {
  try {
    return [data(value)];
  } catch {
    return [];
  }
}

function told(value) {
  if (Object(value) !== value || plain(value).length) return { value: capped(spelt(value, {})) };
  return { value: capped(inspect(value, { breakLength: Infinity, customInspect: false, sorted: true })), is_plain: false };
}

// A hot function is looked at ever more rarely, so that a million calls cost little.
function isDue(place) {
  const count = (looks.get(place) ?? 0) + 1;
  looks.set(place, count);
  const pause = 2 ** Math.floor(Math.log2(count / FIRST_LOOKS) + 1);
  return (count <= FIRST_LOOKS || count % pause === 0) && (written.get(place) ?? 0) < MOST_CALLS;
}

function write(place, record) {
  const line = stringify(record) + "\n";
  if (seen.has(line)) return;
  seen.add(line);
  written.set(place, (written.get(place) ?? 0) + 1);
  writeSync(log, line);
}

// A failure of ours must not reach the test.
function quietly(work) {
  try {
    return work();
  } catch {}
}

function witness(tell, given, holder, work) {
  const call = quietly(() => {
    const state = createHash("sha256").update(told(holder).value).digest().readUInt32BE();
    return [state, capped(given.map((each) => told(each).value).join(", "))];
  });
  const gave = (value) => quietly(() => tell(...call, told(value)));
  // The wrapper itself uses the stack up sooner.
  const threw = (error) =>
    quietly(() => /^Maximum call/.test(error?.message) || tell(...call, { errors: classesOf(error), is_accident: OF_THE_ENGINE.test(error?.stack) }));
  try {
    const value = work();
    if (types.isPromise(value)) value.then(gave, threw);
    else gave(value);
    return value;
  } catch (error) {
    threw(error);
    throw error;
  }
}

// Without `work`, which is the function's body, only the arguments are written down.
module.exports = (logPath, file) => {
  log ??= openSync(logPath, "a");
  return (line, given, holder, work) => {
    const place = `${file}:${line}`;
    const tell = (...record) => write(place, [file, line, ...record]);
    if (!line || !isDue(place)) return work && work();
    return work ? witness(tell, given, holder, work) : quietly(() => tell(given.map(plain)));
  };
};
