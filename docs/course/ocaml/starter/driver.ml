(* Reads a program from each line, and answers it. Written by tcverify; there is no need to change it. *)

open Syntax

(* Standard output is kept for answers. Whatever the checker prints goes to standard error. *)
let answers = Unix.out_channel_of_descr (Unix.dup Unix.stdout)
let () = Unix.dup2 Unix.stderr Unix.stdout

(* A word has no parts, and a string keeps its quotes. A list has an opening bracket for its head. *)
type sexp = { head : string; parts : sexp list }

let parse line =
  let at = ref 0 in
  let peek () = if !at < String.length line then line.[!at] else ')' in
  let token () =
    let start = !at in
    if peek () = '"' then begin
      incr at;
      while line.[!at] <> '"' do at := !at + if line.[!at] = '\\' then 2 else 1 done;
      incr at
    end
    else while not (String.contains " \r()[]" (peek ())) do incr at done;
    String.sub line start (!at - start)
  in
  let rec sexps () =
    match peek () with
    | ' ' | '\r' -> incr at; sexps ()
    | ')' | ']' -> incr at; []
    | c ->
        if c = '(' || c = '[' then incr at;
        let head = if c = '[' then "[" else token () in
        let parts = if c = '(' || c = '[' then sexps () else [] in
        { head; parts } :: sexps ()
  in
  match sexps () with [ sexp ] -> sexp | _ -> failwith ("expected one program: " ^ line)

let unexpected what sexp = failwith ("expected " ^ what ^ ", not " ^ sexp.head)

let read_string { head; _ } =
  let text = Buffer.create 16 in
  let rec unescape i =
    match head.[i] with
    | '"' -> Buffer.contents text
    | '\\' when head.[i + 1] = 'u' ->
        Buffer.add_utf_8_uchar text (Uchar.of_int (int_of_string ("0x" ^ String.sub head (i + 2) 4)));
        unescape (i + 6)
    | '\\' ->
        Buffer.add_char text "\n\t\r\b\012\"\\/".[String.index "ntrbf\"\\/" head.[i + 1]];
        unescape (i + 2)
    | c -> Buffer.add_char text c; unescape (i + 1)
  in
  if head.[0] = '"' then unescape 1 else head

let is_int sexp = Option.map string_of_int (int_of_string_opt sexp.head) = Some sexp.head
let is_float sexp = String.contains "-0123456789" sexp.head.[0] && float_of_string_opt sexp.head <> None
let is_list sexp = sexp.head = "["
let is_string sexp = sexp.parts = []
let read_int sexp = int_of_string sexp.head
let read_float sexp = float_of_string sexp.head
let read_bool sexp = bool_of_string sexp.head
let read_list read sexp = if is_list sexp then List.map read sexp.parts else unexpected "a list" sexp
let read_option absent read sexp = if sexp = { head = absent; parts = [] } then None else Some (read sexp)

let read_pair read_first read_second sexp =
  match sexp.parts with [ first; second ] -> (read_first first, read_second second) | _ -> unexpected "a pair" sexp

let rec read_term sexp : term =
  match (sexp.head, sexp.parts) with
  | "num", [ x0 ] -> Num (read_int x0)
  | "flag", [ x0 ] -> Flag (read_bool x0)
  | "add", [ x0; x1 ] -> Add (read_term x0, read_term x1)
  | "less", [ x0; x1 ] -> Less (read_term x0, read_term x1)
  | "if", [ x0; x1; x2 ] -> If (read_term x0, read_term x1, read_term x2)
  | "var", [ x0 ] -> Var (read_string x0)
  | "let", [ x0; x1; x2 ] -> Let (read_string x0, read_term x1, read_term x2)
  | "fun", [ x0; x1; x2 ] -> Fun (read_string x0, read_typ x1, read_term x2)
  | "call", [ x0; x1 ] -> Call (read_term x0, read_term x1)
  | _ -> unexpected "term" sexp

and read_typ sexp : typ =
  match (sexp.head, sexp.parts) with
  | "int", [] -> Int
  | "bool", [] -> Bool
  | "arrow", [ x0; x1 ] -> Arrow (read_typ x0, read_typ x1)
  | _ -> unexpected "typ" sexp

let without_blanks filler = String.map (fun c -> if c <= ' ' then filler else c)

(* Any other exception ends the process, which counts as a crash on that program. *)
let answer typecheck line =
  match typecheck (read_term (parse line)) with
  | result -> "ok " ^ show_typ result
  | exception Ill_typed kind -> "reject " ^ without_blanks '-' kind

let rec serve typecheck =
  match input_line stdin with
  | exception End_of_file -> ()
  | line ->
      let reply = answer typecheck line in
      flush stdout;
      flush stderr;
      output_string answers (String.trim reply ^ "\n");
      flush answers;
      serve typecheck
