// TypeScript to JavaScript, for the programs of our grammar only. A search runs far more of them than tsc could compile.
// It relies on their spacing: a space goes before the colon of `a ? b : c` and the `<` of a comparison, and never
// before those of a type. A declaration that has no code takes one line.
"use strict";

const NO_CODE = /^ *(type |interface |abstract (?!class)|function .*;$|\[\w+: string\]: ).*/gm;
const ENUM = /^enum (\w+) \{ (.*) \}/gm;
const TOKEN = /\s*("[^"]*"|`[^`]*`|\w+|=>|\.\.\.|\?[?.:]|\S)/g;
const CLOSERS = { "(": ")", "[": "]", "{": "}", "<": ">" };
const MODIFIERS = new Set(["readonly", "private", "protected", "abstract", "override"]);
const TYPE_PREFIXES = new Set(["keyof", "readonly", "typeof", "abstract", "new", "asserts"]);
const TYPE_INFIXES = new Set(["|", "&", "is", "."]);
const BEFORE_AN_OBJECT = new Set(["=", "(", "[", ",", ":", "?", "??", "|", "&", "...", "return"]);

function enumeration(_, name, members) {
  const entries = members.split(", ").map((member, number) => `${member}: ${number}, ${number}: "${member}"`);
  return `const ${name} = { ${entries.join(", ")} };`;
}

function erase(source) {
  const spaced = source.replace(NO_CODE, "").replace(ENUM, enumeration).match(TOKEN) ?? [];
  const tokens = spaced.map((token) => token.trim());
  const isAttached = (at) => spaced[at] === tokens[at];

  function afterGroup(at) {
    const closer = CLOSERS[tokens[at++]];
    while (at < tokens.length && tokens[at] !== closer) at = afterAtom(at);
    return at + 1;
  }

  function afterAtom(at) {
    return Object.hasOwn(CLOSERS, tokens[at]) ? afterGroup(at) : at + 1;
  }

  function afterType(at) {
    while (TYPE_PREFIXES.has(tokens[at])) at++;
    const mayBeParameters = tokens[at] === "(";
    at = afterAtom(at);
    while ((tokens[at] === "[" || tokens[at] === "<") && isAttached(at)) at = afterGroup(at);
    return TYPE_INFIXES.has(tokens[at]) || (mayBeParameters && tokens[at] === "=>") ? afterType(at + 1) : at;
  }

  const inObject = [false];
  let code = "";
  for (let at = 0; at < tokens.length; ) {
    const token = tokens[at];
    const endsLabel = spaced[at + 1]?.startsWith("\n") || (inObject.at(-1) && tokens[at - 1] !== ")");
    if (token === "?:" || token === "implements" || (token === ":" && isAttached(at) && !endsLabel)) {
      at = afterType(at + 1);
    } else if (token === "<" && isAttached(at)) {
      at = afterGroup(at);
    } else if (token === "this" && tokens[at + 1] === ":") {
      at = afterType(at + 2);
    } else if (MODIFIERS.has(token)) {
      at++;
    } else {
      if ("([{".includes(token)) inObject.push(token === "{" && BEFORE_AN_OBJECT.has(tokens[at - 1]));
      if (")]}".includes(token)) inObject.pop();
      code += spaced[at++];
    }
  }
  return code;
}

module.exports = { erase };
