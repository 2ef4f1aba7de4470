// Preloaded into a program that a claim's command starts, so that it runs from its source.
require("./sources.cjs").useSources(JSON.parse(process.env.PATCHWALL_MODULES));
