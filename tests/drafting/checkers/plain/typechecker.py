from nodes import BinOp, Boolean, Call, Fun, Num, TBool, TFun, TInt, Var


def type_of(expr, ctx):
    if isinstance(expr, Num):
        return TInt()
    if isinstance(expr, Boolean):
        return TBool()
    if isinstance(expr, Var):
        return ctx[expr.name]
    if isinstance(expr, BinOp):
        left, right = type_of(expr.left, ctx), type_of(expr.right, ctx)
        if left != right or (expr.op == "+" and left != TInt()):  # the bug: `<` takes any two of one type
            raise TypeError(f"line {expr.line}: bad operands")
        return TBool() if expr.op == "<" else TInt()
    if isinstance(expr, Fun):
        return TFun(expr.param_type, type_of(expr.body, {**ctx, expr.param: expr.param_type}))
    if isinstance(expr, Call):
        func = type_of(expr.func, ctx)
        if isinstance(func, TFun) and func.arg == type_of(expr.arg, ctx):
            return func.ret
    raise TypeError("bad call")
