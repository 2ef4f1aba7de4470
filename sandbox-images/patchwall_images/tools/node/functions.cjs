// Tells which of the tree's functions a file of tests has called, by asking V8. The code itself is left alone.
// It needs a process or a thread for each file. Jest has none, and starting V8's counts anew triples its time.
const inspector = require("inspector");
const { MessagePort } = require("worker_threads");

const { post } = inspector.Session.prototype;
const { isBuffer } = Buffer;
const HOW = { callCount: false, detailed: false };
// The last message of a worker about a file: that of Vitest's older pool, and of its newer one.
const isLast = (message) =>
  isBuffer(message)
    ? message.includes("testfileFinished")
    : message?.taskId !== undefined || message?.type === "testfileFinished";

// `note` gets a script's URL and the names of its functions that ran, and `finish` says that it has had them all.
module.exports = function traceFunctions(note, finish, quietly) {
  const session = new inspector.Session();
  let [isLent, isDue] = [false, false];
  const ask = (method, given, then) => post.call(session, `Profiler.${method}`, given, then);
  const start = () => (ask("enable"), ask("startPreciseCoverage", HOW));

  function read(error, { result } = {}) {
    if (error) throw error;
    for (const { url, functions } of result.filter((script) => !script.url.includes("/node_modules/"))) {
      note(url, functions.filter(({ ranges }) => ranges[0].count).map(({ functionName }) => functionName));
    }
  }

  function take() {
    let answer = [new Error("V8 gave no coverage")];
    ask("takePreciseCoverage", {}, (...given) => (answer = given));
    read(...answer);
  }

  // To take the counts resets them. So while the project's own coverage is due, we only read along.
  inspector.Session.prototype.post = function (method, ...rest) {
    const [starts, stops] = [method === "Profiler.startPreciseCoverage", /^Profiler\.(stopPreciseCoverage|disable)$/.test(method)];
    if (stops || (starts && !isLent)) quietly(take);
    if (method === "Profiler.takePreciseCoverage") {
      const then = typeof rest.at(-1) === "function" ? rest.pop() : () => {};
      rest.push((...given) => (quietly(() => read(...given)), then(...given)));
      isDue = false;
    }
    post.call(this, method, ...rest);
    if (starts || stops) isLent = isDue = starts;
    if (stops) quietly(start);
  };

  const end = () => isDue || (take(), finish());
  for (const [holder, name] of [[process, "send"], [MessagePort.prototype, "postMessage"]]) {
    const apply = (target, self, given) => (quietly(() => isLast(given[0]) && end()), Reflect.apply(target, self, given));
    if (holder[name]) holder[name] = new Proxy(holder[name], { apply });
  }
  // After the tests' own listeners.
  process.emit = new Proxy(process.emit, {
    apply(target, self, given) {
      const heard = Reflect.apply(target, self, given);
      if (given[0] === "exit") quietly(end);
      return heard;
    },
  });
  session.connect();
  start();
};
