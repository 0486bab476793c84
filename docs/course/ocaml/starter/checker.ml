open Syntax

(* The type of a program. If it has none, call [reject ()], or [reject ~kind:"unbound" ()] to say why in one word.
   Anything that you print goes to standard error. *)
let typecheck (program : term) : typ =
  ignore program;
  reject ()
