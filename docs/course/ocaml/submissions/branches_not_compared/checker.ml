(* A made-up submission: the branches of an if may have different types. *)

open Syntax

let expect found expected = if found <> expected then reject ()

let rec type_of context = function
  | Num _ -> Int
  | Flag _ -> Bool
  | Add (a, b) -> expect (type_of context a) Int; expect (type_of context b) Int; Int
  | Less (a, b) -> expect (type_of context a) Int; expect (type_of context b) Int; Bool
  | If (test, a, b) ->
      expect (type_of context test) Bool;
      let result = type_of context a in
      ignore (type_of context b);
      result
  | Var name -> ( match List.assoc_opt name context with Some found -> found | None -> reject ())
  | Let (name, bound, body) -> type_of ((name, type_of context bound) :: context) body
  | Fun (param, annotation, body) -> Arrow (annotation, type_of ((param, annotation) :: context) body)
  | Call (callee, argument) -> (
      match type_of context callee with
      | Arrow (param, result) -> expect (type_of context argument) param; result
      | _ -> reject ())

let typecheck program = type_of [] program
