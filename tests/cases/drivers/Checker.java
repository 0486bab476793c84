import java.util.HashMap;
import java.util.Map;

final class Checker {
    static { System.out.println("loading"); }

    static Type typeOf(Term term, Map<String, Type> context) {
        if (term instanceof Num num) {
            if (num.value() == 13) throw new IllegalStateException("unlucky");
            System.out.println("a number");
            return new Int();
        }
        if (term instanceof Var variable) {
            if (!context.containsKey(variable.name())) throw new IllTyped("unbound");
            return context.get(variable.name());
        }
        if (term instanceof Fun fun) {
            var inner = new HashMap<>(context);
            inner.put(fun.name(), fun.type());
            return new Arrow(fun.type(), typeOf(fun.body(), inner));
        }
        var call = (Call) term;
        Type result = typeOf(call.function(), context);
        for (Term argument : call.arguments()) {
            Type given = typeOf(argument, context);
            if (!(result instanceof Arrow arrow) || !arrow.param().equals(given)) throw new IllTyped("mismatch");
            result = arrow.result();
        }
        return result;
    }

    static Type typecheck(Term program) {
        return typeOf(program, Map.of());
    }
}
