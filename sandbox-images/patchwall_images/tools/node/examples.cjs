// Runs the steps of a claim's examples, as a REPL would, and reports what each one gave.
const assert = require("assert");
const { spawnSync } = require("child_process");
const { createHash } = require("crypto");
const fs = require("fs");
const path = require("path");
const { pathToFileURL } = require("url");
const { formatWithOptions, inspect } = require("util");
const vm = require("vm");
const { ROOT, projectRequire, stripTypes, useSources } = require("./sources.cjs");
const { classesOf } = require("./spelling.cjs");

const LONGEST = 2000;
const LONGEST_OUTPUT = 20000;
const FOLDER = "/tmp/example";
const WHOLE = { depth: 20, breakLength: Infinity, maxArrayLength: null, maxStringLength: null };
const LACKING = /^(ENOENT|EACCES|EROFS|ECONN|ENET|ENOTFOUND|EAI_|(ERR_)?MODULE_NOT_FOUND|ERR_(UNKNOWN_FILE|UNSUPPORTED|REQUIRE))/;
const order = JSON.parse(fs.readFileSync(0, "utf8"));
const { existsSync, readFileSync, writeSync } = fs;
const { stringify } = JSON;
const report = fs.openSync("/run/patchwall/report", "w");
const state = { printed: "", pending: [], pries: "", usesProject: false, lacking: false };
const lines = { hits: "", on_load: "", taken: 0 };

// Long texts that differ still do.
const capped = (text) =>
  text.length <= LONGEST ? text : `${text.slice(0, LONGEST)}... ${createHash("sha256").update(text).digest("hex").slice(0, 16)}`;

// Sorts the lines that have run since the last call. Loading a module reaches none of its edits.
function takeLines(kind) {
  const all = existsSync(order.hits) ? readFileSync(order.hits, "latin1") : "";
  lines[kind] += all.slice(lines.taken);
  lines.taken = all.length;
}

function locate(specifier) {
  const brought = ["", ".js", ".ts", ".mjs", ".cjs"].map((ending) => path.normalize(specifier) + ending);
  const file = specifier.startsWith("./") && brought.find((name) => Object.hasOwn(order.folder ?? {}, name));
  if (file) return path.join(FOLDER, file);
  state.usesProject ||= Object.hasOwn(order.modules, specifier);
  return Object.hasOwn(order.modules, specifier) ? path.resolve(ROOT, order.modules[specifier]) : specifier;
}

// With no key it gives the module, and with null its default export, if it has one.
async function load(specifier, key) {
  const place = locate(specifier);
  const own = path.isAbsolute(place);
  let loaded;
  takeLines("hits");
  try {
    loaded = await import(own ? pathToFileURL(place) : place.startsWith("node:") ? place : resolved(place));
  } catch (error) {
    // A module that does not even parse here needs a compiler that we do not run.
    state.lacking = error instanceof SyntaxError;
    throw error;
  }
  takeLines("on_load");
  if (key === undefined) return { ...loaded.default, ...loaded };
  if (key === null) return loaded.default?.__esModule ? (loaded.default.default ?? loaded.default) : (loaded.default ?? loaded);
  return loaded[key] ?? loaded.default?.[key];
}

function resolved(name) {
  const file = projectRequire.resolve(name);
  return path.isAbsolute(file) ? pathToFileURL(file) : file;
}

async function supply(name) {
  if (name in globalThis || !Object.hasOwn(order.names, name)) return;
  const [file, key] = [path.resolve(ROOT, order.names[name][0]), order.names[name][1]];
  if (!existsSync(file)) return;
  state.usesProject = true;
  const value = await load(file, key);
  if (value !== undefined) globalThis[name] = key === null && value[name] ? value[name] : value;
}

function expect(actual) {
  const equal = (expected) => assert.deepStrictEqual(actual, expected);
  return {
    toBe: (expected) => assert.strictEqual(actual, expected),
    toEqual: (expected) => assert.deepStrictEqual(structuredClone(actual), structuredClone(expected)),
    toStrictEqual: equal,
    toBeTruthy: () => assert.ok(actual),
    toBeFalsy: () => assert.ok(!actual),
    toBeNull: () => equal(null),
    toBeUndefined: () => equal(undefined),
    toThrow: () => assert.throws(actual),
    not: { toBe: (other) => assert.notStrictEqual(actual, other), toThrow: actual },
  };
}

function enterFolder() {
  fs.mkdirSync(FOLDER, { recursive: true });
  process.chdir(FOLDER);
  for (const [name, text] of Object.entries(order.folder)) {
    fs.mkdirSync(path.dirname(name), { recursive: true });
    fs.writeFileSync(name, text, "latin1");
  }
}

function runCommand([argv, input]) {
  const env = { ...process.env, PATCHWALL_ROOT: ROOT, PATCHWALL_MODULES: stringify(order.modules) };
  // One file for both streams keeps the order that they have in a terminal.
  const log = fs.openSync(`${FOLDER}.log`, "w");
  const options = ["--no-warnings", "--require", path.join(__dirname, "example_command.cjs")];
  const { status } = spawnSync(process.execPath, [...options, ...argv], { input, env, stdio: ["pipe", log, log] });
  fs.closeSync(log);
  return { text: readFileSync(`${FOLDER}.log`, "utf8").slice(-LONGEST_OUTPUT), exit_status: status ?? 1 };
}

function prepare() {
  for (const [file, text] of Object.entries(order.files)) fs.writeFileSync(file, text, "latin1");
  useSources(order.modules);
  if (order.folder) enterFolder();
  Error.stackTraceLimit = 200;
  const test = (title, body) => void state.pending.push(body);
  const require = (specifier) => {
    takeLines("hits");
    const loaded = projectRequire(locate(specifier));
    takeLines("on_load");
    return loaded;
  };
  Object.assign(globalThis, { __load: load, require });
  for (const name of ["log", "info", "dir"]) {
    console[name] = (...values) => void (state.printed += formatWithOptions(WHOLE, ...values) + "\n");
  }
  console.assert = assert.ok;
  // A function's text shows the patch, whatever the function does.
  const { toString } = Function.prototype;
  Function.prototype.toString = function () {
    const caller = new Error().stack.split("\n").slice(2).find((line) => /:\d+:\d+/.test(line));
    if (/<claim>/.test(caller)) state.pries = "a function's text";
    return toString.call(this);
  };
  for (const event of ["uncaughtException", "unhandledRejection"]) {
    process.on(event, (error) => state.pending.push(() => Promise.reject(error)));
  }
  return { assert, expect, test, it: test, describe: test };
}

function failure(error) {
  const frames = String(error?.stack).split("\n").filter((line) => /^\s+at /.test(line));
  return {
    errors: [...new Set([...(error?.name && error.name !== "Error" ? [String(error.name)] : []), ...classesOf(error), "Error"])],
    message: capped(String(error?.message ?? error)),
    in_project: frames.some((line) => /[ (](file:\/\/)?\/work\/(?!(.*\/)?node_modules\/)/.test(line)),
    is_accident: /^TypeError: (Cannot (read|set|destructure) prop|\S+\.\S+ is not a function)/.test(error?.stack),
    lacking: state.lacking || LACKING.test(error?.code ?? error?.cause?.code),
  };
}

async function run({ body, typed, shows, uses }, helpers) {
  Object.assign(state, { printed: "", lacking: false });
  try {
    for (const name of uses) {
      await supply(name);
      if (!(name in globalThis) && Object.hasOwn(helpers, name)) globalThis[name] = helpers[name];
    }
    const code = `(async () => { ${body}\n})`;
    const value = await vm.runInThisContext(typed ? stripTypes(code, "claim.ts") : code, { filename: "<claim>" })();
    await new Promise(setImmediate);
    while (state.pending.length) await state.pending.shift()();
    if (!shows || (value === undefined && state.printed)) return { text: capped(state.printed) };
    const shown = inspect(value, WHOLE);
    return { value: capped(shown), text: capped(state.printed || (typeof value === "string" ? value : shown)) };
  } catch (error) {
    state.pending.length = 0;
    return failure(error);
  }
}

async function main() {
  const helpers = prepare();
  for (const [step, each] of order.steps.entries()) {
    const result = each ? await run(each, helpers) : runCommand(order.commands[step]);
    takeLines("hits");
    const event = { step, ...result, uses_project: state.usesProject, pries: state.pries, ...lines };
    lines.hits = lines.on_load = "";
    writeSync(report, `${order.secret}${stringify([event])}\n`);
  }
  process.exit(0);
}

main();
