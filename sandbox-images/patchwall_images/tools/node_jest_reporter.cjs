const { describe, isCanary, send } = require("./node_events.cjs");

module.exports = class {
  canaries = 0;

  onTestResult({ path: file }, { testResults, testExecError, failureMessage }) {
    for (const { ancestorTitles, title, status, failureMessages } of testResults) {
      const names = [...ancestorTitles, title];
      if (status === "failed" && isCanary(names)) this.canaries++;
      send({ file, names, status, message: describe(failureMessages.join("\n")) });
    }
    if (!testExecError) return;
    const loaded = testResults.length > 0;
    send({ file, [loaded ? "outside" : "unloaded"]: describe(loaded ? testExecError : failureMessage) });
  }

  onRunComplete(contexts, totals) {
    totals.numFailedTests -= this.canaries;
    send({ done: true });
  }
};
