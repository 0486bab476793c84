(* A checker for Tiny, the language of docs/course, that answers a line with a line. *)

type sexpr = Atom of string | List of sexpr list
type ty = Int | Bool | Arrow of ty * ty

exception Ill_typed of string

let read line =
  let length = String.length line and at = ref 0 in
  let rec form () =
    if line.[!at] = '(' then (incr at; List (forms ()))
    else begin
      let start = !at in
      while !at < length && line.[!at] <> ' ' && line.[!at] <> ')' do incr at done;
      Atom (String.sub line start (!at - start))
    end
  and forms () =
    match line.[!at] with
    | ' ' -> incr at; forms ()
    | ')' -> incr at; []
    | _ -> let first = form () in first :: forms ()
  in
  form ()

let rec annotation = function
  | Atom "int" -> Int
  | Atom "bool" -> Bool
  | List [ Atom "arrow"; param; result ] -> Arrow (annotation param, annotation result)
  | _ -> failwith "not a type"

let rec show = function
  | Int -> "int"
  | Bool -> "bool"
  | Arrow (param, result) -> Printf.sprintf "(arrow %s %s)" (show param) (show result)

let rec type_of context term =
  let expect wanted term = if type_of context term <> wanted then raise (Ill_typed "mismatch") in
  match term with
  | List [ Atom "num"; _ ] -> Int
  | List [ Atom "flag"; _ ] -> Bool
  | List [ Atom "add"; left; right ] -> expect Int left; expect Int right; Int
  | List [ Atom "less"; left; right ] -> expect Int left; expect Int right; Bool
  | List [ Atom "if"; condition; yes; no ] ->
      expect Bool condition;
      let result = type_of context yes in
      expect result no; result
  | List [ Atom "var"; Atom name ] -> (
      match List.assoc_opt name context with Some found -> found | None -> raise (Ill_typed "unbound"))
  | List [ Atom "let"; Atom name; bound; body ] -> type_of ((name, type_of context bound) :: context) body
  | List [ Atom "fun"; Atom name; written; body ] ->
      let param = annotation written in
      Arrow (param, type_of ((name, param) :: context) body)
  | List [ Atom "call"; callee; argument ] -> (
      match type_of context callee with
      | Arrow (param, result) -> expect param argument; result
      | _ -> raise (Ill_typed "not-a-function"))
  | _ -> failwith "not a term"

let () =
  try
    while true do
      let term = read (input_line stdin) in
      print_endline (try "ok " ^ show (type_of [] term) with Ill_typed kind -> "reject " ^ kind)
    done
  with End_of_file -> ()
