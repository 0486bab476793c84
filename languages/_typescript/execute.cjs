// `node execute.cjs FILE COMPILER...` compiles the file with the default target and libraries, and runs it.
"use strict";

const fs = require("node:fs");
const path = require("node:path");
const { spawnSync } = require("node:child_process");

const [file, compiler, ...flags] = process.argv.slice(2);
const folder = path.dirname(file);
// No `@types` from the folders above. The libraries are not checked, as that is most of the compiler's time.
const words = [...flags, "--typeRoots", ".", "--skipLibCheck", "--noEmit", "false", "--outDir", ".", file];
const compiled = spawnSync(compiler, words, { cwd: folder, encoding: "utf8" });
if (compiled.status === 0) {
  try {
    new Function(fs.readFileSync(file.replace(/\.ts$/, ".js"), "utf8"))();
  } catch (error) {
    console.log(String(error));
  }
} else {
  console.log(`It does not compile: ${compiled.error ?? compiled.stdout}`);
}
