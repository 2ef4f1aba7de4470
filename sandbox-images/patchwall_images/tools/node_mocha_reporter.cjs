// A reporter for Mocha: one line of JSON for each test, and one at the end.
const { openSync, writeSync } = require("fs");

const report = openSync("/run/patchwall/report", "a");
const send = (event) => writeSync(report, JSON.stringify(event) + "\n");
const names = (test) => (test.parent ? [...names(test.parent), test.title] : []);

function neverBail(suite) {
  suite.bail(false);
  suite.suites.forEach(neverBail);
}

module.exports = function (runner) {
  neverBail(runner.suite);
  for (const [event, status] of [["pass", "passed"], ["fail", "failed"], ["pending", "skipped"]]) {
    runner.on(event, (test, error) => {
      const message = String((error && error.stack) || error || "").slice(0, 4000);
      send({ file: test.file || (test.parent && test.parent.file), names: names(test), status, message });
    });
  }
  runner.on("end", () => send({ done: true }));
};
