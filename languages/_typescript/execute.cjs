// `node execute.cjs FILE COMPILER...` compiles the file with the default target and libraries, and runs it.
"use strict";

const fs = require("node:fs");
const path = require("node:path");
const { spawnSync } = require("node:child_process");

const [file, compiler, ...flags] = process.argv.slice(2);
const folder = path.dirname(file);
// With settings of its own, it takes none, and no `@types`, from the folders above.
const compilerOptions = { types: [], skipLibCheck: true };
fs.writeFileSync(path.join(folder, "tsconfig.json"), JSON.stringify({ compilerOptions, files: [file] }));
const compiled = spawnSync(compiler, [...flags, "--noEmit", "false"], { cwd: folder, encoding: "utf8" });
if (compiled.status === 0) {
  try {
    new Function(fs.readFileSync(file.replace(/\.ts$/, ".js"), "utf8"))();
  } catch (error) {
    console.log(String(error));
  }
} else {
  console.log(`It does not compile: ${compiled.error ?? compiled.stdout}`);
}
