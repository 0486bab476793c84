object Checker {
  println("loading")

  def typeOf(term: Term, context: Map[String, Type]): Type = term match {
    case Num(n) if n == 13 => sys.error("unlucky")
    case Num(_) => println("a number"); IntType
    case Var(name) => context.getOrElse(name, throw IllTyped("unbound"))
    case Fun(name, param, body) => Arrow(param, typeOf(body, context + (name -> param)))
    case Call(function, arguments) =>
      arguments.foldLeft(typeOf(function, context)) { (arrow, argument) =>
        (arrow, typeOf(argument, context)) match {
          case (Arrow(param, result), found) if param == found => result
          case _ => throw IllTyped("mismatch")
        }
      }
  }

  def typecheck(program: Term): Type = typeOf(program, Map())
}
