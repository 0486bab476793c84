(* The syntax tree, and how to print it. Written by tcverify; there is no need to change it. *)

type term =
  | Num of int  (* value *)
  | Flag of bool  (* value *)
  | Add of term * term  (* left, right *)
  | Less of term * term  (* left, right *)
  | If of term * term * term  (* condition, then, otherwise *)
  | Var of string  (* name: "x" or "y" *)
  | Let of string * term * term  (* name: "x" or "y", bound, body *)
  | Fun of string * typ * term  (* param: "x" or "y", annotation, body *)
  | Call of term * term  (* function, argument *)

and typ =
  | Int
  | Bool
  | Arrow of typ * typ  (* param, result *)

exception Ill_typed of string

(* Reject the program: [reject ()], or with a one-word kind of error, [reject ~kind:"unbound" ()]. *)
let reject ?(kind = "") () = raise (Ill_typed kind)

(* Printing, as s-expressions. *)

let node head parts =
  if head = "[" then "[" ^ String.concat " " parts ^ "]"
  else if parts = [] then head
  else "(" ^ String.concat " " (head :: parts) ^ ")"

let quote text =
  let escaped = function
    | ('"' | '\\') as c -> Printf.sprintf "\\%c" c
    | c when c < ' ' -> Printf.sprintf "\\u%04x" (Char.code c)
    | c -> String.make 1 c
  in
  "\"" ^ String.concat "" (List.map escaped (List.of_seq (String.to_seq text))) ^ "\""

let show_string text =
  let is_special c = c <= ' ' || c > '~' || String.contains "()[]\";#\\" c in
  if text = "" || text = "none" || List.exists is_special (List.of_seq (String.to_seq text)) then quote text else text

let show_float x =
  let short = Printf.sprintf (if Float.is_integer x then "%.1f" else "%.15g") x in
  if float_of_string short = x then short else Printf.sprintf "%.17g" x

let show_int = string_of_int
let show_bool = string_of_bool
let show_list show items = node "[" (List.map show items)
let show_pair show_first show_second (first, second) = node "[" [ show_first first; show_second second ]
let show_option absent show = function None -> absent | Some x -> show x

let rec show_term : term -> string = function
  | Num (x0) -> node "num" [ show_int x0 ]
  | Flag (x0) -> node "flag" [ show_bool x0 ]
  | Add (x0, x1) -> node "add" [ show_term x0; show_term x1 ]
  | Less (x0, x1) -> node "less" [ show_term x0; show_term x1 ]
  | If (x0, x1, x2) -> node "if" [ show_term x0; show_term x1; show_term x2 ]
  | Var (x0) -> node "var" [ show_string x0 ]
  | Let (x0, x1, x2) -> node "let" [ show_string x0; show_term x1; show_term x2 ]
  | Fun (x0, x1, x2) -> node "fun" [ show_string x0; show_typ x1; show_term x2 ]
  | Call (x0, x1) -> node "call" [ show_term x0; show_term x1 ]

and show_typ : typ -> string = function
  | Int -> node "int" []
  | Bool -> node "bool" []
  | Arrow (x0, x1) -> node "arrow" [ show_typ x0; show_typ x1 ]
