// A reporter for node:test: one line of JSON for each test, and one at the end.
import { openSync, writeSync } from "node:fs";

const report = openSync("/run/patchwall/report", "a");
const send = (event) => writeSync(report, JSON.stringify(event) + "\n");

export default async function* (events) {
  const names = [];
  for await (const { type, data } of events) {
    if (type === "test:start") names.splice(data.nesting, Infinity, data.name);
    // Only the exit status tells of this failure, and the canary has set that already.
    if (type === "test:diagnostic" && /asynchronous activity after the test ended/.test(data.message)) {
      send({ names: ["(outside its tests)"], status: "failed", message: data.message.slice(0, 4000) });
    }
    if (type !== "test:pass" && type !== "test:fail") continue;
    const error = data.details?.error;
    if (data.details?.type === "suite" && (!error || error.failureType === "subtestsFailed")) continue;
    const cause = error?.cause ?? error;
    send({
      names: [...names.slice(0, data.nesting), data.name],
      status: data.skip || data.todo ? "skipped" : type === "test:pass" ? "passed" : "failed",
      message: String(cause?.stack ?? cause ?? "").slice(0, 4000),
    });
  }
  send({ done: true });
}
