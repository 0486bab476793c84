// Runs one generated program for each line of its input, and says which values it ended with.
"use strict";

const fs = require("node:fs");
const path = require("node:path");
const readline = require("node:readline");
const { erase } = require("./erasing.cjs");

const DEPTH = 2;
const MOST_SIGHTS = 14;
const MOST_ITERATIONS = 50;
// The grammar's objects have no other members, and its functions are tried on these arguments.
const MEMBERS = ["p", "q", "m"];
const ARGUMENTS = [[], [0], ["a"]];
// In the place of a value, where getting it goes wrong.
const FAILED = Symbol();

// Each program makes the definitions that it mentions anew, as it may write to them.
const prelude = fs.readFileSync(path.join(__dirname, "prelude.txt"), "utf8").trim().split(/\r?\n\r?\n/);
const names = prelude.map((text) => text.match(/^\w+ (\w+)/)[1]);
const MENTION = new RegExp(`\\b(${names.join("|")})\\b`, "g");
const definitions = new Map(prelude.map((text, number) => [names[number], erase(text)]));

function withPrelude(code) {
  const needed = new Set(code.match(MENTION));
  for (const name of needed) definitions.get(name).match(MENTION)?.forEach((other) => needed.add(other));
  return [...names.filter((name) => needed.has(name)).map((name) => definitions.get(name)), code].join("\n");
}

function describe(value) {
  if (value === FAILED) return "an error";
  if (typeof value === "string") return value.length > 3 ? "a string" : JSON.stringify(value);
  if (typeof value === "symbol" || typeof value === "bigint") return `a ${typeof value}`;
  if (Object(value) !== value) return String(value);
  if (Array.isArray(value)) return `an array of ${value.length}`;
  const name = typeof value === "function" ? "function" : value.constructor.name.replace(/^Object$|^$/, "object");
  const members = MEMBERS.filter((member) => member in value);
  return `${/^[AEIOo]/.test(name) ? "an" : "a"} ${name}${members.length ? ` with ${members.join(", ")}` : ""}`;
}

function attempt(get) {
  try {
    return get();
  } catch (error) {
    if (error instanceof TypeError) return FAILED;
    throw error;
  }
}

function calls(place, callee, receiver) {
  return ARGUMENTS.slice(0, callee.length ? undefined : 1).map((given) => [
    `${place}(${given.map((each) => JSON.stringify(each))})`,
    attempt(() => callee.apply(receiver, given)),
  ]);
}

// What can be reached from a value in one step: [place, value, the object that it is a member of].
function parts(place, value, owner) {
  if (Object(value) !== value) return [];
  if (Array.isArray(value)) return Array.from(value.slice(0, 3), (item, index) => [`${place}[${index}]`, item, value]);
  if (value instanceof Map) return value.has("p") ? [[`${place}.get("p")`, value.get("p")]] : [];
  const present = MEMBERS.filter((member) => member in value);
  const members = present.map((member) => [`${place}.${member}`, attempt(() => value[member]), value]);
  if (typeof value !== "function") return members;
  if (String(value).startsWith("class")) return members;
  return [...members, ...calls(place, value, owner)];
}

function answer(statements) {
  const sights = new Map();
  const objects = new Map();
  let iterations = 0;

  function observe(variables) {
    let level = Object.entries(variables);
    for (let depth = 0; depth <= DEPTH; depth++) {
      for (const [place, value] of level) {
        if (Object(value) === value && !objects.has(value)) objects.set(value, objects.size + 1);
        const described = describe(value);
        sights.set(`${place} ${described}`, [place, described, objects.get(value) ?? 0]);
      }
      level = depth < DEPTH ? level.flatMap((each) => parts(...each)) : [];
    }
  }

  function iterate() {
    if (++iterations > MOST_ITERATIONS) throw new RangeError("too many iterations");
  }

  try {
    const code = withPrelude(erase(statements)).replace(/^ *for \(.*\{$/gm, "$& iterate();");
    new Function("observe", "iterate", `"use strict";\n${code}`)(observe, iterate);
  } catch (error) {
    return `${error instanceof TypeError ? "stuck" : "allowed"} ${String(error).replace(/\s+/g, " ")}`;
  }
  return `ok ${JSON.stringify([...sights.values()].slice(0, MOST_SIGHTS))}`;
}

readline.createInterface({ input: process.stdin }).on("line", (line) => {
  console.log(answer(line.replace(/\\(.)/g, (_, escaped) => (escaped === "n" ? "\n" : escaped))));
});
