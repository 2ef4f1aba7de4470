// Ends a run at the first failure of a test that the plan names.
const fs = require("fs");
const { STATE, plan, send, sourceOf } = require("./session.cjs");

const MARK = `${STATE}/lost`;
const { existsSync, readFileSync, readdirSync, writeFileSync } = fs;

const parentOf = (pid) => Number(/\) \S (\d+)/.exec(readFileSync(`/proc/${pid}/stat`, "utf8"))[1]);

// Whether the run may end at this failure. If so, no further runner starts.
function stopsAt(file, names) {
  const isLost = plan.stopAt.includes(`${sourceOf(file)}::${names.filter(Boolean).join(" > ")}`);
  if (isLost) writeFileSync(MARK, "");
  return isLost;
}

const hasStopped = () => existsSync(MARK);

function killBelow(parent) {
  for (const pid of readdirSync("/proc").map(Number).filter(Boolean)) {
    try {
      if (parentOf(pid) !== parent) continue;
      killBelow(pid);
      process.kill(pid, "SIGKILL");
    } catch {
      // It has ended by itself.
    }
  }
}

// A worker that stayed behind would hold the output open, and a package manager would wait for it.
function leave() {
  send({ stopped: true, done: true });
  killBelow(process.pid);
  process.exit(0);
}

module.exports = { hasStopped, leave, parentOf, stopsAt };
