// Mocha loads this twice: with --require, so that it sees the files load, and as the reporter.
const { appendFileSync } = require("fs");
const { dirname, join, resolve } = require("path");
const { STATE, arm, call, describe, isCanary, isWanted, linesOf, plan, report, send, sourceOf } = require("./session.cjs");
const { stopsAt } = require("./stopping.cjs");

const exported = require(join(dirname(process.env.PATCHWALL_PROGRAM), ".."));
const { prototype } = exported.default || exported;
const BROKEN = `${STATE}/${call}.broken`;
const names = (test) => (test.parent ? [...names(test.parent), test.title] : []);

// Every file is loaded in every run, since any may hold the hooks or globals of a test that is wanted.
for (const method of ["loadFiles", "loadFilesAsync"].filter((name) => prototype[name])) {
  const load = prototype[method];
  prototype[method] = function (...options) {
    const asked = plan.files.map((file) => join(plan.root, file)).filter((file) => file.startsWith(process.cwd()));
    const known = this.files.map(sourceOf);
    const all = [...this.files, ...asked.filter((file) => !known.includes(sourceOf(file)))];
    this.files = all.filter((file) => !linesOf(BROKEN).includes(resolve(file)));
    this.files.filter(isWanted).forEach((file) => arm(file, "mocha"));
    let loading;
    this.suite.on("pre-require", (globals, file) => (loading = file));
    const giveUp = (error) => {
      report(loading, { unloaded: describe(error) });
      appendFileSync(BROKEN, resolve(loading) + "\n");
      process.exit(1);
    };
    try {
      return load.apply(this, options)?.catch(giveUp);
    } catch (error) {
      giveUp(error);
    }
  };
}

function keepWanted(suite) {
  suite.bail(false);
  suite.tests = suite.tests.filter((test) => {
    const chosen = isWanted(test.file) && plan.wanted?.[sourceOf(test.file)];
    return isWanted(test.file) && (!chosen || isCanary(names(test)) || chosen.includes(names(test).join(" > ")));
  });
  suite.suites.forEach(keepWanted);
}

module.exports = function (runner, { grep }) {
  if (grep || runner.suite.hasOnly?.()) send({ unarmed: true });
  keepWanted(runner.suite);
  for (const [event, result] of [["pass", "passed"], ["fail", "failed"], ["pending", "skipped"]]) {
    runner.on(event, (test, error) => {
      const file = test.file || (test.parent && test.parent.file);
      // With the canaries out of it, the exit status can show a failure outside the tests.
      if (event === "fail" && test.type === "test" && isCanary(names(test))) runner.failures--;
      if (file) report(file, { names: names(test), result, message: describe(error) });
      else if (error) send({ outside: describe(error) });
      if (event === "fail" && file && stopsAt(file, names(test))) send({ stopped: true }), runner.abort();
    });
  }
  runner.on("end", () => send({ done: true }));
};
