const { arm, describe, isCanary, isWanted, plan, report, send } = require("./session.cjs");
const { leave, stopsAt } = require("./stopping.cjs");

const RESULTS = { pass: "passed", fail: "failed", skip: "skipped", todo: "skipped" };
// Vitest has named a file to run in three ways.
const pathOf = (file) => (typeof file === "string" ? file : (file.moduleId ?? file[1]));

function reportTask(file, task, names) {
  const message = describe((task.result?.errors ?? []).map(describe).join("\n"));
  // Its worker has died.
  if (!task.tasks && task.mode === "run" && !(task.result?.state in RESULTS)) return send({ crashed: true });
  if (!task.tasks) return report(file, { names, result: RESULTS[task.result?.state] ?? "skipped", message });
  if (message) report(file, { [names.length || task.tasks.length ? "outside" : "unloaded"]: message });
  for (const inner of task.tasks) reportTask(file, inner, [...names, inner.name]);
}

module.exports = class {
  ended = [];

  onInit({ config }) {
    this.config = config;
    const { enabled, thresholds, lines, functions, branches, statements } = config.coverage ?? {};
    const limits = [...Object.values(thresholds ?? {}), lines, functions, branches, statements, config.coverage?.[100]];
    if (enabled && limits.some(Boolean)) send({ judged: true });
    // The canaries fail, and would switch off the project's own thresholds.
    if (config.coverage) config.coverage.reportOnFailure = true;
    config.sequence.sequencer = class extends config.sequence.sequencer {
      async sort(files) {
        const wanted = await super.sort(files.filter((file) => isWanted(pathOf(file))));
        for (const file of wanted) if (file.pool !== "typescript") arm(pathOf(file), "vitest");
        return wanted;
      }
    };
  }

  // Versions before 3 do not call this, and so run to their end.
  onTestModuleEnd({ task, children }) {
    this.ended.push(task);
    if (![...children.allTests("failed")].some((test) => stopsAt(task.filepath, [test.fullName]))) return;
    for (const file of this.ended) reportTask(file.filepath, file, []);
    leave();
  }

  // Vitest 3 calls both this and onFinished. Earlier versions know only the second, later ones only this.
  onTestRunEnd(modules, errors) {
    this.onFinished(modules.map((each) => each.task), errors);
  }

  onFinished(files = [], errors = []) {
    if (this.done) return;
    this.done = true;
    for (const file of files.filter((each) => isWanted(each.filepath))) {
      reportTask(file.filepath, file, []);
      const times = [file.prepareDuration, file.environmentLoad, file.setupDuration, file.collectDuration, file.result?.duration];
      report(file.filepath, { seconds: times.reduce((sum, each) => sum + (each || 0), 0) / 1000 });
      const isEmpty = file.tasks.length && file.tasks.every(({ name }) => isCanary([name]));
      const unloaded = "The file has no test, and Vitest fails it for that.";
      if (isEmpty && !this.config.passWithNoTests) report(file.filepath, { unloaded });
    }
    for (const error of this.config.dangerouslyIgnoreUnhandledErrors ? [] : errors) send({ outside: describe(error) });
    // All that has set the status so far is reported above. Coverage thresholds are checked later.
    if (files.length || plan.without.length) process.exitCode = 0;
    send({ done: true });
  }
};
