const { IllTyped, equal, Int, Arrow } = require("./syntax.js");

console.log("loading");

function typeOf(term, context) {
  switch (term.tag) {
    case "Num":
      if (term.value === 13) throw new Error("unlucky");
      console.log("a number");
      return Int;
    case "Var":
      if (!context.has(term.name)) throw new IllTyped("unbound");
      return context.get(term.name);
    case "Fun":
      return Arrow(term.type, typeOf(term.body, new Map([...context, [term.name, term.type]])));
    case "Call":
      return term.argumentsPart.reduce((arrow, argument) => {
        if (!equal(typeOf(argument, context), arrow.param)) throw new IllTyped("mismatch");
        return arrow.result;
      }, typeOf(term.functionPart, context));
  }
}

module.exports = { typecheck: (program) => typeOf(program, new Map()) };
