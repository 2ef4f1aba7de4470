// Puts a Node that the project accepts on PATH. Usage: runtime.cjs RANGE ASKED_BY ENGINES [any]
// Without `any`, a release that is still maintained is preferred to the one at hand.
const { execSync, spawnSync } = require("child_process");
const fs = require("fs");
const { createRequire } = require("module");

const MAINTAINED = [24, 22, 26];
const OTHERS = [20, 18, 16, 14, 25, 23, 21, 19, 17, 15];
const [asked, askedBy, engines, any] = process.argv.slice(2);
const semver = createRequire(fs.realpathSync(execSync("command -v npm").toString().trim()))("semver");
// A version file that the project's own `engines` rules out has been left behind.
const isStale = [asked, engines].every((each) => semver.validRange(each)) && !semver.intersects(asked, engines);
const range = isStale ? engines : asked;

function refuse(why) {
  console.error(`error: ${askedBy} asks for Node ${range}, ${why}`);
  process.exit(1);
}

function fetch(spec) {
  const tool = `${__dirname}/../conda_forge.py`;
  if (spawnSync("python3", [tool, "/env/runtime", `nodejs ${spec}`], { stdio: "inherit" }).status) return false;
  fs.mkdirSync("/env/bin", { recursive: true });
  for (const name of ["node", "npm", "npx"]) fs.symlinkSync(`/env/runtime/bin/${name}`, `/env/bin/${name}`);
  return true;
}

const own = semver.major(process.version);
if (!semver.validRange(range)) refuse("which is no version");
const fits = semver.satisfies(process.version, range);
const major = [...MAINTAINED, ...OTHERS].find((each) => semver.intersects(range, `${each}.x`));
if (!(fits && (any || own >= Math.min(...MAINTAINED) || own === major))) {
  if (!major) refuse(`and Patchwall can fetch Node ${Math.min(...OTHERS)} to ${Math.max(...MAINTAINED)}`);
  // conda-forge skips many releases, so a pin may have to do with the newest of its line.
  const pinned = /^[v=~]?(\d+\.\d+(\.\d+)?)/.exec(range);
  const specs = pinned && !range.includes("|") ? [`${pinned[1]}.*`, `${major}.*`] : [`${major}.*`];
  if (!specs.some(fetch) && !fits) refuse(`the sandbox has ${process.version}, and no other could be fetched`);
}
