// Unlike a pattern, a filter can only remove files from those that the script asks for.
const { dirname } = require("path");
const { isWanted } = require("./session.cjs");

const manifest = `${dirname(process.env.PATCHWALL_PROGRAM)}/../package.json`;
const { name, version } = require(manifest);
const takesPaths = name.startsWith("jest") && parseInt(version) >= 30;

module.exports = (paths) => ({ filtered: paths.filter(isWanted).map((test) => (takesPaths ? test : { test })) });
