// Makes calls outside the test runner, and reports what they gave.
const fs = require("fs");
const path = require("path");
const { pathToFileURL } = require("url");
const vm = require("vm");
const { useSources } = require("./sources.cjs");
const { OF_THE_ENGINE, capped, classesOf, spelt } = require("./spelling.cjs");

const MILLISECONDS = 500;
const order = JSON.parse(fs.readFileSync(0, "utf8"));
const report = fs.openSync("/run/patchwall/report", "w");
const [{ writeSync }, { stringify }, { exit }, wait] = [fs, JSON, process, setTimeout];
const [scopes, ran] = [{}, new Set()];
const HANGS = Symbol();

// The time limit also stops a loop inside the project's code.
function inTime(work) {
  globalThis.__patchwallWork = work;
  return vm.runInThisContext("__patchwallWork()", { timeout: MILLISECONDS });
}

// Whether a `throw` in the project's code made it.
function isMeant(error) {
  const top = /^\s+at .*/m.exec(error?.stack)?.[0] ?? "/work/";
  return top.includes("/work/") && !top.includes("/node_modules/") && !OF_THE_ENGINE.test(error?.stack);
}

// The public fields of a method's object that hold plain data.
function fieldsOf(holder, owner) {
  const fields = new Map();
  for (const key of order.seesState && owner.startsWith("new ") ? Object.keys(holder).sort() : []) {
    const state = { is_plain: true };
    const text = key.startsWith("_") || order.private.includes(key) ? null : spelt(holder[key], state);
    if (text !== null && state.is_plain) fields.set(key, text);
  }
  return fields;
}

async function outcome([owner, name, given], scope) {
  const evaluate = (code) => Function("scope", `with (scope) return ${code}`)(scope);
  const state = { is_plain: true };
  let holder;
  try {
    holder = owner ? inTime(() => evaluate(owner)) : scope;
  } catch {
    return null;
  }
  const reads = (key) => holder[key];
  const accessors = new Map([["__getattribute__", reads], ["__setattr__", (key, value) => ((holder[key] = value), reads(key))]]);
  const called = accessors.get(name) ?? holder?.[name];
  if (typeof called !== "function") return null;
  let values, before, stored;
  try {
    values = inTime(() => evaluate(`[${given}]`));
    [before, stored] = inTime(() => [spelt(values, {}), fieldsOf(holder, owner)]);
  } catch {
    return null;
  }
  try {
    let value = inTime(() => Reflect.apply(called, owner ? holder : undefined, values));
    if (value instanceof Promise) value = await Promise.race([value, new Promise((end) => wait(end, MILLISECONDS, HANGS))]);
    if (value === HANGS) return { hangs: true };
    const [text, after] = inTime(() => [spelt(value, state), spelt(values, {})]);
    let changed = after === before ? "" : `, with the arguments changed to ${after}`;
    for (const [key, now] of inTime(() => fieldsOf(holder, owner))) {
      if (stored.has(key) && stored.get(key) !== now) changed += `, with .${key} = ${now}`;
    }
    return { value: capped(text + changed), ...state, is_accident: /NaN|\[object Object\]/.test(text) };
  } catch (error) {
    if (error?.code === "ERR_SCRIPT_EXECUTION_TIMEOUT") return { hangs: true };
    return { errors: classesOf(error), is_accident: !isMeant(error) };
  }
}

function prepare() {
  for (const [file, text] of Object.entries(order.files)) fs.writeFileSync(file, text, "latin1");
  useSources(order.modules);
  globalThis.__patchwallOwn = (file, own) => void (scopes[file] = own);
  globalThis.__patchwallRan = (number, line) => void ran.add(`${number}:${line}`);
  process.exit = () => {
    throw new Error("Cannot end the process");
  };
  for (const name of ["log", "info", "warn", "error", "debug", "dir"]) console[name] = () => {};
  for (const event of ["uncaughtException", "unhandledRejection"]) process.on(event, () => {});
  if (!order.underTest) return;
  Object.assign(process.env, { NODE_ENV: "test", VITEST: "true", JEST_WORKER_ID: "1", NODE_TEST_CONTEXT: "child" });
  for (const name of ["describe", "it", "test", "expect", "jest"]) globalThis[name] = () => {};
}

async function main() {
  prepare();
  for (const [file, calls] of order.functions) {
    if (calls.length) await import(pathToFileURL(path.resolve(file))).catch(() => {});
    for (const [call, parts] of scopes[file] ? calls : []) {
      ran.clear();
      const result = await outcome(parts, scopes[file]);
      const lines = [...ran].map((hit) => hit.split(":")).map(([number, line]) => [order.paths[number], Number(line)]);
      if (result) writeSync(report, `${order.secret}${stringify([{ call, ...result, lines }])}\n`);
      if (result?.hangs) break;
    }
  }
  exit.call(process, 0);
}

main().catch(() => exit.call(process, 1));
