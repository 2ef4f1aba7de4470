// Makes calls outside the test runner, and reports what they gave.
const { createHook } = require("async_hooks");
const fs = require("fs");
const path = require("path");
const { pathToFileURL } = require("url");
const vm = require("vm");
const { useSources } = require("./sources.cjs");
const { OF_THE_ENGINE, capped, classesOf, spelt } = require("./spelling.cjs");

const [MILLISECONDS, SHARED_MILLISECONDS] = [500, 50];
const NAMED_FRAME = /^ +at (?:async |new )?(?:[\w$]+\.)*([\w$]+) [([]/m;
const SENSELESS = /NaN|\[object Object\]/;
const order = JSON.parse(fs.readFileSync(0, "utf8"));
const report = fs.openSync("/run/patchwall/report", "w");
const [{ writeSync }, { stringify }, { cpuUsage, exit }, wait] = [fs, JSON, process, setTimeout];
const [scopes, ran] = [{}, new Set()];
const { now } = Date;
let leavesWork = false;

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

const failure = (error) => ({ errors: classesOf(error), is_accident: !isMeant(error) });

const explained = (error) => ({
  message: capped(`${error?.message}`),
  raised_in: NAMED_FRAME.exec(error?.stack)?.[1] ?? "",
});

function* settled(value) {
  return value instanceof Promise ? yield value : value;
}

// What each step gives.
function* inSequence(it, steps, scope) {
  const works = Function("scope", "it", `with (scope) return [${steps.map((step) => `() => ${step}`).join()}]`)(scope, it);
  const [results, state] = [[], { is_plain: true, is_accident: false }];
  for (const work of works) {
    try {
      const value = yield* settled(work());
      results.push(value === it ? "it" : spelt(value, state));
    } catch (error) {
      state.is_accident ||= !isMeant(error);
      results.push("an error");
    }
  }
  state.is_accident ||= results.some((text) => SENSELESS.test(text));
  return { value: capped(results.join(", ")), ...state };
}

// Null if the function or its arguments cannot be had.
function* outcome([owner, name, given], scope) {
  const evaluate = (code) => Function("scope", `with (scope) return ${code}`)(scope);
  const reads = (key) => holder[key];
  const accessors = new Map([["__getattribute__", reads], ["__setattr__", (key, value) => ((holder[key] = value), reads(key))]]);
  let holder, called, values, before, stored;
  try {
    holder = owner ? evaluate(owner) : scope;
    if (name === "__steps__") return yield* inSequence(holder, given.split("\n"), scope);
    [called, values] = [accessors.get(name) ?? holder[name], evaluate(`[${given}]`)];
    [before, stored] = [spelt(values, {}), fieldsOf(holder, owner)];
  } catch {
    return null;
  }
  if (typeof called !== "function") return null;
  try {
    const state = { is_plain: true };
    const text = spelt(yield* settled(Reflect.apply(called, owner ? holder : undefined, values)), state);
    const after = spelt(values, {});
    let changed = after === before ? "" : `, with the arguments changed to ${after}`;
    for (const [key, held] of fieldsOf(holder, owner)) {
      if (stored.has(key) && stored.get(key) !== held) changed += `, with .${key} = ${held}`;
    }
    return { value: capped(text + changed), ...state, is_accident: SENSELESS.test(text) };
  } catch (error) {
    return { ...failure(error), ...(order.explains && explained(error)) };
  }
}

function send(call, result) {
  const lines = [...ran].map((hit) => hit.split(":")).map(([number, line]) => [order.paths[number], Number(line)]);
  writeSync(report, `${order.secret}${stringify([{ call, ...result, lines }])}\n`);
}

// It yields each promise that it must wait for. A call that leaves work behind gets a pause for it.
function* callAll(queue, progress) {
  while (queue.length && cpuUsage().user < progress.deadline) {
    const { call, parts, file } = (progress.next = queue.pop());
    ran.clear();
    leavesWork = false;
    const result = yield* outcome(parts, scopes[file]);
    if (result) send(call, result);
    yield leavesWork;
  }
}

// False if a call hangs. The time limit also stops a loop inside the project's code. It starts a thread, so
// quick calls share one.
async function finishes(work) {
  for (let resume = () => work.next(); ; ) {
    globalThis.__patchwallWork = () => {
      const started = now();
      let step = resume();
      while (!step.done && !step.value && now() - started < SHARED_MILLISECONDS) step = work.next();
      return step;
    };
    let step;
    try {
      step = vm.runInThisContext("__patchwallWork()", { timeout: MILLISECONDS + SHARED_MILLISECONDS });
    } catch {
      return false;
    }
    if (step.done) return true;
    const ends = Promise.resolve(step.value).then((value) => () => work.next(value), (error) => () => work.throw(error));
    resume = await Promise.race([ends, new Promise((end) => wait(end, MILLISECONDS))]);
    if (!resume) return false;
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
  const due = order.functions.filter(([, calls]) => calls.length);
  for (const [file] of due) await import(pathToFileURL(path.resolve(file))).catch(() => {});
  createHook({ init: () => void (leavesWork = true) }).enable();
  // The functions take turns, so that wherever time runs out, the same calls have changed the modules' state.
  let queue = due
    .flatMap(([file, calls], owner) => calls.map(([call, parts], turn) => ({ call, parts, file, owner, turn })))
    .filter(({ file }) => scopes[file])
    .sort((one, other) => other.turn - one.turn || other.owner - one.owner);
  const progress = { deadline: order.mayStop ? cpuUsage().user + Math.min(due.length, 4) * MILLISECONDS * 1000 : Infinity };
  while (!(await finishes(callAll(queue, progress)))) {
    send(progress.next.call, { hangs: true });
    queue = queue.filter(({ owner }) => owner !== progress.next.owner);
  }
  exit.call(process, 0);
}

main().catch(() => exit.call(process, 1));
