import shared from "./node_events.cjs";

const { describe, send } = shared;
const STATUSES = { pass: "passed", fail: "failed" };

function report(file, task, names) {
  const message = (task.result?.errors ?? []).map(describe).join("\n");
  if (!task.tasks) return send({ file, names, status: STATUSES[task.result?.state] ?? "skipped", message });
  if (message) send({ file, [names.length || task.tasks.length ? "outside" : "unloaded"]: message });
  for (const inner of task.tasks) report(file, inner, [...names, inner.name]);
}

export default class {
  onInit(vitest) {
    this.config = vitest.config;
  }

  // Vitest 3 calls both this and onFinished. Earlier versions know only the second, later ones only this.
  onTestRunEnd(modules, errors) {
    this.onFinished(modules.map((each) => each.task), errors);
  }

  onFinished(files = [], errors = []) {
    if (this.done) return;
    this.done = true;
    for (const file of files) report(file.filepath, file, []);
    for (const error of this.config.dangerouslyIgnoreUnhandledErrors ? [] : errors) send({ outside: describe(error) });
    // All that has set the status so far is reported above. Coverage thresholds are checked later.
    process.exitCode = 0;
    send({ done: true });
  }
}
