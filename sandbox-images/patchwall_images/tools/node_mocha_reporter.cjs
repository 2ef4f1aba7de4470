const { describe, isCanary, send } = require("./node_events.cjs");

const names = (test) => (test.parent ? [...names(test.parent), test.title] : []);

function neverBail(suite) {
  suite.bail(false);
  suite.suites.forEach(neverBail);
}

module.exports = function (runner) {
  neverBail(runner.suite);
  for (const [event, status] of [["pass", "passed"], ["fail", "failed"], ["pending", "skipped"]]) {
    runner.on(event, (test, error) => {
      const file = test.file || (test.parent && test.parent.file);
      // A hook's failure has the hook's name, and may follow the canary.
      if (event === "fail" && test.type === "test" && isCanary(names(test))) runner.failures--;
      send({ file, names: names(test), status, message: describe(error) });
    });
  }
  runner.on("end", () => send({ done: true }));
};
