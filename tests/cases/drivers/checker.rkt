#lang racket/base

(require racket/match "syntax.rkt")
(provide typecheck)

(displayln "loading")

(define (type-of term context)
  (match term
    [(Num 13) (error "unlucky")]
    [(Num _) (displayln "a number") (Int)]
    [(Var name) (hash-ref context name (lambda () (reject 'unbound)))]
    [(Fun name param body) (Arrow param (type-of body (hash-set context name param)))]
    [(Call function arguments)
     (for/fold ([arrow (type-of function context)]) ([argument arguments])
       (match* (arrow (type-of argument context))
         [((Arrow param result) param) result]
         [(_ _) (reject 'mismatch)]))]))

(define (typecheck program) (type-of program (hash)))
