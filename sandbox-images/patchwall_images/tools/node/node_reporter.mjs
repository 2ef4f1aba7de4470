import session from "./session.cjs";
import stopping from "./stopping.cjs";

const { describe, isCanary, report, send } = session;
const file = process.env.PATCHWALL_FILE;

// Node's streams wait for ticks, so a fake clock that a file sets as it loads would hold back all its results.
const { clock: first } = process.nextTick;
process.prependListener("beforeExit", () => {
  const { clock: last } = process.nextTick;
  last?.uninstall?.();
  for (const clock of [first, last]) clock?.runMicrotasks?.();
});

export default async function* (events) {
  const above = [];
  for await (const { type, data } of events) {
    if (type === "test:start") above.splice(data.nesting, Infinity, data.name);
    if (type === "test:diagnostic" && /asynchronous activity after the test ended/.test(data.message)) {
      report(file, { outside: describe(data.message) });
    }
    if (type !== "test:pass" && type !== "test:fail") continue;
    const error = data.details?.error;
    if (data.details?.type === "suite" && (!error || error.failureType === "subtestsFailed")) continue;
    const names = [...above.slice(0, data.nesting), data.name];
    // The canary is marked as "todo", which keeps it out of the exit status.
    const skipped = data.skip || (data.todo && !isCanary(names));
    const result = skipped ? "skipped" : type === "test:pass" ? "passed" : "failed";
    report(file, { names, result, message: describe(error?.cause ?? error) });
    // This file still runs to its end.
    if (result === "failed") stopping.stopsAt(file, names);
  }
  send({ done: true });
}
