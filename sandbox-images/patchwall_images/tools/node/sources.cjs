// Lets Node load a project's source as its bundler would: TypeScript, and paths without their endings.
const fs = require("fs");
const nodeModule = require("module");
const path = require("path");
const { fileURLToPath, pathToFileURL } = require("url");

const ENDINGS = [".ts", ".tsx", ".mts", ".js", ".mjs", ".cjs", ".jsx"];
const ROOT = process.env.PATCHWALL_ROOT ?? process.cwd();
const projectRequire = nodeModule.createRequire(path.join(ROOT, "example.js"));
const isOwn = (url) => /^file:\/\/\/(work|tmp\/example)\//.test(url) && !url.includes("/node_modules/");
const isFile = (file) => fs.statSync(file, { throwIfNoEntry: false })?.isFile();

function installed(name) {
  try {
    return projectRequire(name);
  } catch {
    return {};
  }
}

// The project's own compilers come first, since Node keeps an import that names only a type.
function stripTypes(code, fileName) {
  const { transpileModule } = installed("typescript");
  const compilerOptions = { module: "esnext", target: "es2022" };
  if (transpileModule) return transpileModule(code, { fileName, compilerOptions }).outputText;
  const { transformSync } = installed("esbuild");
  if (transformSync) return transformSync(code, { loader: fileName.endsWith("x") ? "tsx" : "ts" }).code;
  return nodeModule.stripTypeScriptTypes(code, { mode: "transform" });
}

// `modules` leads from the name of each of the project's packages to its source.
function useSources(modules) {
  nodeModule.registerHooks?.({
    resolve(specifier, context, next) {
      if (!isOwn(context.parentURL)) return next(specifier, context);
      let files = [];
      if (specifier.startsWith(".")) {
        const file = path.resolve(path.dirname(fileURLToPath(context.parentURL)), specifier);
        const stems = [file, file.replace(/\.[cm]?jsx?$/, ""), `${file}/index`];
        files = [file, ...stems.flatMap((stem) => ENDINGS.map((ending) => stem + ending))];
      } else if (Object.hasOwn(modules, specifier)) files = [path.resolve(ROOT, modules[specifier])];
      const found = files.find(isFile);
      return found ? { url: pathToFileURL(found).href, shortCircuit: true } : next(specifier, context);
    },
    load(url, context, next) {
      if (!isOwn(url) || !/\.m?tsx?$/.test(url)) return next(url, context);
      const file = fileURLToPath(url);
      return { format: "module", source: stripTypes(fs.readFileSync(file, "utf8"), file), shortCircuit: true };
    },
  });
}

module.exports = { ROOT, projectRequire, stripTypes, useSources };
