open Syntax

let () = print_endline "loading"

let rec type_of context = function
  | Num 13 -> failwith "unlucky"
  | Num _ -> print_endline "a number"; Int
  | Var name -> (try List.assoc name context with Not_found -> reject ~kind:"unbound" ())
  | Fun (name, param, body) -> Arrow (param, type_of ((name, param) :: context) body)
  | Call (callee, arguments) ->
      let apply arrow argument =
        match (arrow, type_of context argument) with
        | Arrow (param, result), given when param = given -> result
        | _ -> reject ~kind:"mismatch" ()
      in
      List.fold_left apply (type_of context callee) arguments

let typecheck (program : term) : typ = type_of [] program
