// Loaded by a test runner and its workers. It writes down which of the tree's files each file of tests uses.
// A turn is a process or a thread, or in Jest the time from one file of tests to the next. All that a turn uses
// is put down to the files of tests that it loads, and if it loads none, to every test.
const childProcess = require("child_process");
const fs = require("fs");
const path = require("path");
const { fileURLToPath } = require("url");
const threads = require("worker_threads");
const traceFunctions = require("./functions.cjs");
const { STATE, plan } = require("./session.cjs");

// Vitest starts this for its tests of types, which leave no footprint and so always run.
if (/\/(typescript|vue-tsc)\/bin\/|\/\.bin\/(vue-)?tsc$/.test(process.argv[1])) return;

const RUNNER = /\/node_modules\/(vite|vite-node|vitest|@vitest\/[^/]+|jest(-[^/]+)?|@jest\/[^/]+|tsx)\/(?!.*node_modules)/;
const COMPILES = /\/node_modules\/(tsx|@jest\/transform)\//;
const BETWEEN = /^node:|\/node_modules\/(graceful-fs|jest-mock|@vitest\/spy|tinyspy)\/|\/(footprints|functions)\.cjs$/;
const REPORTS_COVERAGE = /\/node_modules\/(istanbul-[^/]+|(ast-)?v8-to-istanbul|test-exclude)\//;
const CODE = /\.([cm]?[jt]sx?|vue|svelte|snap|map)$/;
const OF_TOOLS = /(^|\/)(coverage|\.\w[^/]*)\//;
// Tests replace these, and Node's other ways to write would call the replacements.
const { realpathSync, statSync, writeSync } = fs;
const log = fs.openSync(`${STATE}/footprints`, "a");
const startedAt = statSync(`${STATE}/plan.json`).mtimeMs;
const { stringify } = JSON;
const { captureStackTrace } = Error;
const tests = new Set(plan.tests);
const isJest = /jest|react-scripts/.test(process.env.PATCHWALL_PROGRAM || "");
let [turn, turns, seen, isInTest, isBusy] = [`${process.pid}.${threads.threadId}`, 0, new Set(), false, false];
// Vitest's workers are forks or threads, and its own process runs no test.
const isWorker = process.env.VITEST ? process.send || !threads.isMainThread : process.env.PATCHWALL_FILE && threads.isMainThread;
const isTraced = isWorker && !isJest && !process.env.NODE_V8_COVERAGE;

function write(owner, key) {
  const line = stringify([owner, key]) + "\n";
  if (!seen.has(line)) writeSync(log, line);
  seen.add(line);
}

// Empty while another stack is being written.
function stack() {
  const { prepareStackTrace, stackTraceLimit } = Error;
  const holder = {};
  Object.assign(Error, { prepareStackTrace: (error, frames) => frames, stackTraceLimit: 14 });
  try {
    captureStackTrace(holder);
    return Array.isArray(holder.stack) ? holder.stack.map((frame) => frame.getFileName() || "node:") : [];
  } finally {
    Object.assign(Error, { prepareStackTrace, stackTraceLimit });
  }
}

// From the project's root. Undefined for what lies outside the repository, or among its dependencies.
function placeOf(given) {
  if (typeof given === "number") return;
  let file = path.resolve(/^file:/.test(given) ? fileURLToPath(String(given)) : String(given));
  if (!`${file}/`.startsWith("/work/")) return;
  try {
    file = realpathSync.native(file);
  } catch {}
  if (`${file}/`.startsWith("/work/") && !file.includes("/node_modules/")) return path.relative(plan.root, file) || ".";
}

function begin(file) {
  isInTest = true;
  write(turn, `tests ${file}`);
  // A program that a test starts is no part of the runner.
  process.env.NODE_OPTIONS = (process.env.NODE_OPTIONS || "").replace(`--require=${__filename}`, "");
}

// "uses" is for a file that is there, and "read" for one that is only looked for.
function keyOfUse(file) {
  const found = statSync(path.join(plan.root, file), { throwIfNoEntry: false });
  // An earlier step of the script may have built it, from any of the tree's files.
  if (found?.mtimeMs > startedAt && CODE.test(file) && !tests.has(file) && !file.endsWith(".snap")) return "*";
  return `${found ? "uses" : "read"} ${file}`;
}

// A test may only measure or list a product of the build.
const isThere = (file) =>
  !/(^|\/)(node_modules|\.git)(\/|$)/.test(file) && statSync(path.join(plan.root, file), { throwIfNoEntry: false });

function onFile(how, given) {
  const file = placeOf(given);
  if (!file) return;
  const frames = stack();
  if (!frames.length) return; // It looks for a source map.
  const isLoaded = /^node:internal\/modules\//.test(frames.find((each) => !/^node:fs|footprints\.cjs$/.test(each)));
  const asker = frames.find((each) => !BETWEEN.test(each)) || "";
  const key = how === "read" ? keyOfUse(file) : `${how === "list" ? "list" : "read"} ${file}`;
  if ((asker.startsWith(__dirname) && !isLoaded) || REPORTS_COVERAGE.test(asker)) return;
  // Jest's worker outlives a turn, and so do its transformers and what they have read.
  if (isLoaded) return write(isJest ? "" : turn, key);
  if (!RUNNER.test(asker)) {
    const isKept = asker.includes("/node_modules/") && (isJest || !isInTest);
    if (how !== "read" && isInTest && !isKept && isThere(file)) write(turn, `finds ${file}`);
    if (how === "read" && CODE.test(file)) write(turn, `text ${file}`);
    return how !== "read" && isKept && !isInTest ? undefined : write(isKept ? "" : turn, key);
  }
  if (how !== "read") return;
  if (isJest && tests.has(file) && asker.includes("/jest-runner/")) {
    turn = `${process.pid}.${threads.threadId}.${++turns}`;
    begin(file);
  }
  // Outside a test, the runner reads code in order to hand it to a worker, which is seen to run it.
  // It reads a manifest to resolve names, or to hand it over in the same way.
  if (isInTest || !(CODE.test(file) || OF_TOOLS.test(file) || path.basename(file) === "package.json")) write(turn, key);
}

function onUnseen() {
  const frames = stack();
  const asker = frames.find((each) => !BETWEEN.test(each)) || "";
  const own = frames.findIndex((each) => /^(file:\/\/)?\/work\//.test(each) && !each.includes("/node_modules/"));
  const above = own < 0 ? frames : frames.slice(0, own);
  const isCompiler = RUNNER.test(asker) || above.some((each) => COMPILES.test(each));
  if (!isCompiler && (own >= 0 || isInTest)) write(turn, "*");
}

// A fault of ours must not reach the test, and leaves the map in doubt.
function quietly(note) {
  if (isBusy) return;
  isBusy = true;
  try {
    note();
  } catch {
    write(turn, "*");
  } finally {
    isBusy = false;
  }
}

function before(holder, names, note) {
  for (const name of names.filter((each) => holder[each])) {
    const noting = (call) => (target, self, given) => (quietly(() => note(...given)), call(target, self, given));
    const construct = noting((target, self, given) => Reflect.construct(target, given, self));
    holder[name] = new Proxy(holder[name], {
      apply: noting(Reflect.apply),
      construct: (target, given, self) => construct(target, self, given),
    });
  }
}

const placeOfScript = (url) => /^(file:\/\/)?\/(@fs\/)?work\//.test(url) && placeOf(url.replace("/@fs/", "/").replace(/\?.*/, ""));

function onFunctions(url, names) {
  const file = placeOfScript(url);
  if (!file || tests.has(file)) return;
  // A query may ask for the module's text, and esbuild's helper leaves functions without a name for V8.
  if (url.includes("?") || names.includes("__name")) write(turn, `text ${file}`);
  for (const name of names.filter(Boolean)) write(turn, `calls ${file} ${name.split(/[ .]/).pop()}`);
}

function onScript({ params: { url } }) {
  if (url.includes("/node_modules/.vite/")) return write(turn, "*"); // It may be a bundle of the tree's files.
  const file = placeOfScript(url);
  if (!file || /\.timestamp-[\w-]+\.mjs$/.test(file)) return;
  if (tests.has(file)) begin(file);
  write(turn, keyOfUse(file));
  if (!isTraced) write(turn, `text ${file}`); // This thread may share its turn with one that is traced.
}

const both = (...names) => names.flatMap((name) => [name, `${name}Sync`]);
for (const holder of [fs, fs.promises]) {
  before(holder, [...both("readFile", "open", "copyFile"), "createReadStream"], (file) => onFile("read", file));
  before(holder, both("exists", "stat", "lstat", "access"), (file) => onFile("ask", file));
  before(holder, both("readdir", "opendir"), (folder, how) => (how?.recursive ? onUnseen() : onFile("list", folder)));
  before(holder, both("glob", "cp"), onUnseen);
}
before(childProcess, ["spawnSync", "execFileSync", "execSync"], onUnseen);
before(childProcess.ChildProcess.prototype, ["spawn"], onUnseen);
before(threads, ["Worker"], onUnseen);
// Jest's own parts are native too. An addon that a test asks for comes through its runtime.
const isAskedByTest = () => /\/jest-runtime\//.test(stack().find((each) => !BETWEEN.test(each)));
before(process, ["dlopen"], () => (isJest ? isAskedByTest() && write(turn, "*") : onUnseen()));
require("module").syncBuiltinESMExports();
// node:test has a process for each file, whose other threads only load its modules.
if (process.env.PATCHWALL_FILE) {
  turn = String(process.pid);
  begin(placeOf(process.env.PATCHWALL_FILE));
}
if (isTraced) quietly(() => traceFunctions(onFunctions, () => write(turn, "traced"), quietly));
if (!isJest) {
  const session = new (require("inspector").Session)();
  session.connect();
  session.on("Debugger.scriptParsed", (event) => quietly(() => onScript(event)));
  session.post("Debugger.enable", { maxScriptsCacheSize: 0 });
  session.post("Debugger.setSkipAllPauses", { skip: true });
}
