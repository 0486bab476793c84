let () = Driver.serve Checker.typecheck
