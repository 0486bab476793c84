// A checker for Tiny, the language of docs/course, that answers a line with a line.

class IllTyped extends Error {}

function read(line) {
  const stack = [[]];
  for (const token of line.match(/[()]|[^\s()]+/g)) {
    if (token === "(") stack.push([]);
    else stack.at(token === ")" ? -2 : -1).push(token === ")" ? stack.pop() : token);
  }
  return stack[0][0];
}

const show = (type) => (Array.isArray(type) ? `(${type.map(show).join(" ")})` : type);

function typeOf([rule, a, b, c], context) {
  const expect = (wanted, term) => {
    if (show(typeOf(term, context)) !== show(wanted)) throw new IllTyped("mismatch");
    return wanted;
  };
  switch (rule) {
    case "num": return "int";
    case "flag": return "bool";
    case "add": expect("int", a); return expect("int", b);
    case "less": expect("int", a); expect("int", b); return "bool";
    case "if": expect("bool", a); return expect(typeOf(b, context), c);
    case "var": if (a in context) return context[a]; throw new IllTyped("unbound");
    case "let": return typeOf(c, { ...context, [a]: typeOf(b, context) });
    case "fun": return ["arrow", b, typeOf(c, { ...context, [a]: b })];
    case "call": {
      const callee = typeOf(a, context);
      if (!Array.isArray(callee)) throw new IllTyped("not-a-function");
      expect(callee[1], b);
      return callee[2];
    }
  }
  throw new Error(`no rule for ${rule}`);
}

Error.stackTraceLimit = 0;
require("readline").createInterface({ input: process.stdin }).on("line", (line) => {
  try {
    console.log("ok", show(typeOf(read(line), {})));
  } catch (error) {
    if (!(error instanceof IllTyped)) throw error;
    console.log("reject", error.message);
  }
});
