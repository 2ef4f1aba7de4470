// What the reporters share: one line of JSON for each test, and one at the end.
// Each reporter keeps the canary out of the exit status, which can then show a failure outside the tests.
const { openSync, writeSync } = require("fs");

const report = openSync("/run/patchwall/report", "a");
const canary = process.env.PATCHWALL_CANARY;

exports.send = (event) => writeSync(report, JSON.stringify(event) + "\n");
exports.describe = (error) => String((error && (error.stack || error.message)) || error || "").slice(0, 4000);
exports.isCanary = (names) => Boolean(canary) && names.includes(canary);
