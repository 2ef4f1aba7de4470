// Loaded by every Node that a test script starts. It starts a test runner again with Patchwall's arguments,
// reports its status, and lets the script go on. It does the same for a linter. Other programs are left alone.
const { spawnSync } = require("child_process");
const fs = require("fs");
const os = require("os");
const path = require("path");
const { STATE, arm, call, describe, disarm, isWanted, linesOf, plan, send, sourceOf } = require("./session.cjs");
const { hasStopped, parentOf } = require("./stopping.cjs");

const RUNS_NO_TEST = /^(list|init|bench)\b|(^| )--(clear-?[cC]ache|version|help|listTests|showConfig)\b/;
const realNode = process.execPath;
const matches = (pattern, text) => Boolean(pattern) && new RegExp(pattern).test(text);

function isBelowRunner() {
  for (let pid = process.ppid; pid > 1; pid = parentOf(pid)) {
    if (fs.existsSync(`${STATE}/${pid}.running`)) return true;
  }
  return false;
}

function runnerOf(program) {
  const named = Object.keys(plan.runners).find((name) => matches(plan.runners[name].program, program));
  if (named || process.execArgv.includes("--test")) return named;
  const isTestFile = () => plan.tests.includes(sourceOf(program)) && /node:test/.test(fs.readFileSync(program));
  return process.env.NODE_TEST_CONTEXT || isTestFile() ? "node" : undefined;
}

// The script's own words keep their order. Only options that clash with ours are dropped.
function withOurs(words, { add, drop, dropWithValue, filter, ownFilter }) {
  const isDropped = (word) => matches(drop, word.split("=")[0]) || matches(dropWithValue, word.split("=")[0]);
  const isValue = (word, before = "") =>
    matches(dropWithValue, before) || (/^-/.test(before) && matches(drop, before) && /^(\d+|true|false)$/.test(word));
  const kept = [...words, ...plan.args].filter((word, at, all) => !isDropped(word) && !isValue(word, all[at - 1]));
  const filtered = kept.some((word) => matches(ownFilter, word.split("=")[0]));
  if (filtered) send({ unarmed: true });
  const end = kept.includes("--") ? kept.indexOf("--") : kept.length;
  return [...kept.slice(0, end), ...add, ...(filtered ? [] : filter), ...kept.slice(end)];
}

// Two runners at once could each add and remove the canary of one file, and a linter beside one would see it.
// What a program starts during its turn takes turns in its own right.
function alone(work) {
  const turn = `${STATE}/turn${process.env.PATCHWALL_TURN || ""}`;
  process.env.PATCHWALL_TURN = `-${process.pid}`;
  for (;;) {
    try {
      fs.mkdirSync(turn);
      break;
    } catch {
      Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 20);
    }
  }
  try {
    return work();
  } finally {
    fs.rmdirSync(turn);
  }
}

function start(argv, variables = {}) {
  const { NODE_TEST_CONTEXT, ...env } = { ...process.env, ...variables, PATCHWALL_CALL: String(call) };
  env.PATH = env.PATH.replace(`${STATE}/bin:`, "");
  // An old Node needs this file to count lines.
  if (process.getBuiltinModule !== require) env.NODE_OPTIONS = env.NODE_OPTIONS.split(`--require=${__filename}`).join("");
  if (plan.mapped) env.NODE_OPTIONS += ` --require=${__dirname}/footprints.cjs`;
  if (!env.NODE_OPTIONS.trim()) delete env.NODE_OPTIONS;
  // Under `node --test`, standard output carries the parent's own protocol.
  const ended = spawnSync(argv[0], argv.slice(1), { env, stdio: [0, NODE_TEST_CONTEXT ? 2 : 1, 2] });
  disarm();
  return ended;
}

function startNodeTest(program, words) {
  // A filter would also leave out the subtests of a test that is wanted.
  const hasSubtests = /\w\.test\(/.test(fs.readFileSync(program, "utf8"));
  const options = withOurs(process.execArgv, { ...plan.runners.node, ...(hasSubtests && { filter: [] }) });
  arm(program, "node");
  return start([realNode, ...options, program, ...words], { PATCHWALL_FILE: program });
}

function startBun(program, words) {
  const files = plan.tests.map((file) => path.join(plan.root, file));
  const own = files.filter((file) => file.startsWith(process.cwd() + "/") && isWanted(file));
  own.forEach((file) => arm(file, "bun"));
  // Bun adds up its patterns, so files narrow a run only if the script has none.
  const chosen = plan.wanted && words.slice(1).every((word) => word.startsWith("-")) ? own : [];
  const output = `--reporter-outfile=${STATE}/${call}.xml`;
  const ended = start([program, ...withOurs(words, plan.runners.bun), output, ...chosen]);
  if (fs.existsSync(`${STATE}/${call}.xml`)) send({ junit: fs.readFileSync(`${STATE}/${call}.xml`, "utf8") });
  // The canaries are in Bun's status, so a threshold of the project's takes a run without them.
  if (plan.plain && /coverageThreshold/.test(linesOf("bunfig.toml").join())) return start([program, ...words]);
  return ended.status === 1 && own.length && plan.canary ? { status: 0 } : ended;
}

// Vite refuses to load a file from outside the project, so one inside stands for our reporter.
function vitestReporter() {
  const file = path.resolve("node_modules/.patchwall/reporter.mjs");
  const load = `createRequire("/")("${__dirname}/vitest_reporter.cjs")`;
  fs.mkdirSync(path.dirname(file), { recursive: true });
  fs.writeFileSync(file, `import { createRequire } from "node:module";\nexport default ${load};\n`);
  return `--reporter=${file}`;
}

// One file that does not load keeps Mocha from running any, so it starts again without that file.
function startInNode(program, words, runner) {
  const ours = plan.runners[runner];
  const add = runner === "vitest" ? [vitestReporter(), ...ours.add] : ours.add;
  const argv = [realNode, ...process.execArgv, program, ...withOurs(words, { ...ours, add })];
  for (let broken = 0; ; broken++) {
    const ended = start(argv, { PATCHWALL_PROGRAM: program });
    if (linesOf(`${STATE}/${call}.broken`).length <= broken) return ended;
  }
}

function watchRunner(runner, program, words) {
  const folder = path.relative(plan.root, process.cwd());
  const isNear = (file) => !folder || file.startsWith(folder + "/") || words.some((word) => word.includes(".."));
  const isDue = runner === "node" ? isWanted(program) : !plan.wanted || Object.keys(plan.wanted).some(isNear);
  send({ runner, folder, options: process.execArgv, ...(runner === "node" && { file: sourceOf(program) }) });
  if (!isDue) return send({ done: true, status: 0 }), 0;
  fs.writeFileSync(`${STATE}/${call}.running`, "");
  const starter = () => {
    // Asked only now, since the runner whose turn it was may have stopped the run.
    if (hasStopped()) return send({ done: true, stopped: true }), { status: 0 };
    return ({ node: startNodeTest, bun: startBun }[runner] || startInNode)(program, words, runner);
  };
  const { signal, status } = runner === "node" ? starter() : alone(starter);
  fs.unlinkSync(`${STATE}/${call}.running`);
  if (runner === "node") send({ file: sourceOf(program), seconds: process.uptime() });
  send({ status: signal ? -os.constants.signals[signal] : status });
  if (signal) console.error(`${runner} ended with signal=${signal}`);
  return signal ? 128 + os.constants.signals[signal] : 0;
}

// The compiler knows best what its options and the settings that they extend add up to.
function emitsNothing(program, words, options) {
  const { status, stdout } = spawnSync(realNode, [program, ...words, "--showConfig"], options);
  return status === 0 && /"noEmit": true/.test(stdout);
}

// The failure of a linter or a compiler never keeps the tests from running.
function watchGate({ counts, runs, compiles }, program, words) {
  if (!runs) return 0;
  if (/\/(c8|nyc)\/bin\//.test(program)) send({ judged: true });
  const env = { ...process.env, PATCHWALL_GATE: program };
  const options = { env, encoding: "utf8", maxBuffer: 2 ** 28 };
  if (compiles && !counts && emitsNothing(program, words, options)) return 0;
  const { signal, status, stderr, stdout } = spawnSync(realNode, [...process.execArgv, program, ...words], options);
  fs.appendFileSync(2, (stdout + stderr).slice(-30000));
  if (status && counts) send({ place: path.basename(program), outside: describe((stdout + stderr).slice(-1800)) });
  return signal ? 128 + os.constants.signals[signal] : 0;
}

function main([, script = "", ...words]) {
  if (!fs.statSync(script, { throwIfNoEntry: false })?.isFile()) return;
  const program = fs.realpathSync(script);
  // Yarn starts each program with this, and not with the `node` on PATH.
  if (/\/yarn([^/]*|\/lib\/cli\.js)$/.test(program)) process.execPath = `${STATE}/bin/node`;
  const runner = RUNS_NO_TEST.test(words.join(" ")) ? null : runnerOf(program);
  const gate = plan.gates.find(({ command }) => matches(command, [program, ...words].join(" ")));
  // A program of the project's own may be a server that its tests will use.
  const isOwn = program.startsWith("/work/") && !/\/(node_modules|\.yarn)\//.test(program);
  if (plan.mapped && isOwn && !runner && !isBelowRunner()) require("./footprints.cjs");
  if (!(runner || (gate && process.env.PATCHWALL_GATE !== program)) || isBelowRunner()) return;
  process.exit(runner ? watchRunner(runner, program, words) : alone(() => watchGate(gate, program, words)));
}

process.getBuiltinModule = process.getBuiltinModule || require;
if (require("worker_threads").isMainThread) main(process.argv);
