// What the watcher and the reporters share: the plan of the run, its canaries, and one line of JSON an event.
const fs = require("fs");
const path = require("path");

const STATE = "/tmp/patchwall-node";
const plan = JSON.parse(fs.readFileSync(`${STATE}/plan.json`, "utf8"));
const tests = new Set(plan.tests);
// The watcher's process, which stands for one start of a runner.
const call = Number(process.env.PATCHWALL_CALL || process.pid);
const { appendFileSync, existsSync, readFileSync, statSync } = fs;

const send = (event) => appendFileSync("/run/patchwall/report", JSON.stringify({ call, ...event }) + "\n");
// Runners write side by side, and only lines of up to 4 kB arrive whole.
const describe = (error) =>
  Buffer.from(String((error && (error.stack || error.message)) || error || "")).toString("utf8", 0, 2000);
const isCanary = (names) => Boolean(plan.canary) && names.includes(plan.canary);

function sharedEnd(one, other) {
  let length = 0;
  while (length < one.length && one[one.length - 1 - length] === other[other.length - 1 - length]) length++;
  return length;
}

// A file's path in the tree. A compiled test goes by the name of its source.
function sourceOf(file) {
  const own = path.relative(plan.root, path.resolve(file));
  if (tests.has(own) || !/\.[cm]?js$/.test(own) || plan.scripts.includes(own)) return own;
  const stem = (name) => "/" + name.replace(/\.\w+$/, "");
  const home = (name) => plan.packages.filter((folder) => name.startsWith(folder)).pop();
  const likeness = (name) => sharedEnd(stem(own).split("/"), stem(name).split("/"));
  const alike = plan.tests.filter((name) => home(name) === home(own) && likeness(name));
  return alike.sort((one, other) => likeness(other) - likeness(one))[0] || own;
}

const spared = new Set(plan.without);
// A project that installs with Yarn's Plug'n'Play has no such folder, and so need not tell its runner to skip it.
const isInstalled = (file) => /(^|\/)node_modules\//.test(file) && !tests.has(path.relative(plan.root, path.resolve(file)));
const isWanted = (file) => !isInstalled(file) && (plan.wanted ? sourceOf(file) in plan.wanted : !spared.has(sourceOf(file)));

function isModule(file, text) {
  if (/\.[cm][jt]s$/.test(file)) return /\.m[jt]s$/.test(file);
  if (/^(import[\s{*"']|export\s)/m.test(text)) return true;
  for (let folder = path.dirname(file); folder !== "/"; folder = path.dirname(folder)) {
    const manifest = `${folder}/package.json`;
    if (existsSync(manifest)) return /"type"\s*:\s*"module"/.test(readFileSync(manifest, "utf8"));
  }
  return false;
}

// Adds the canary just before the runner loads the file, so that no linter or compiler of the script sees it.
function arm(file, runner) {
  if (!plan.canary || !tests.has(sourceOf(file))) return;
  const text = readFileSync(file, "utf8");
  if (text.includes(plan.canary)) return;
  const { mtimeMs, size } = statSync(file);
  appendFileSync(`${STATE}/${call}.armed`, JSON.stringify([path.resolve(file), size, mtimeMs / 1000]) + "\n");
  appendFileSync(file, plan.runners[runner].canary[isModule(path.resolve(file), text) ? "module" : "script"]);
  send({ armed: sourceOf(file) });
}

const linesOf = (file) => (existsSync(file) ? readFileSync(file, "utf8").split("\n").filter(Boolean) : []);

function disarm() {
  for (const [file, size, time] of linesOf(`${STATE}/${call}.armed`).map((line) => JSON.parse(line))) {
    if (!existsSync(file)) continue;
    fs.truncateSync(file, size);
    fs.utimesSync(file, time, time);
  }
}

const report = (file, event) => send({ file: sourceOf(file || plan.root), ...event });

module.exports = { STATE, arm, call, describe, disarm, isCanary, isWanted, linesOf, plan, report, send, sourceOf };
