const { arm, describe, isCanary, report, send } = require("./session.cjs");
const { leave, stopsAt } = require("./stopping.cjs");

module.exports = class {
  canaries = 0;

  constructor({ collectCoverage, coverageThreshold }) {
    if (collectCoverage && coverageThreshold) send({ judged: true });
  }

  onTestStart({ path }) {
    arm(path, "jest");
  }

  onTestResult({ path: file }, { testResults, testExecError, failureMessage, perfStats }) {
    report(file, { seconds: (perfStats?.end - perfStats?.start) / 1000 || 0 });
    for (const { ancestorTitles, title, status, failureMessages } of testResults) {
      const names = [...ancestorTitles, title];
      if (status === "failed" && isCanary(names)) this.canaries++;
      report(file, { names, result: status, message: describe(failureMessages.join("\n")) });
    }
    const isEmpty = testResults.length && testResults.every(({ title }) => isCanary([title]));
    if (isEmpty) report(file, { unloaded: "The file has no test, and Jest fails it for that." });
    if (testResults.some((test) => test.status === "failed" && stopsAt(file, [...test.ancestorTitles, test.title]))) leave();
    if (!testExecError) return;
    const loaded = testResults.length > 0;
    report(file, { [loaded ? "outside" : "unloaded"]: describe(loaded ? testExecError : failureMessage) });
  }

  // With the canaries out of it, the exit status can show a failure outside the tests.
  onRunComplete(contexts, totals) {
    totals.numFailedTests -= this.canaries;
    send({ done: true });
  }
};
