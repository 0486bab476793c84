module Checker (typecheck) where

import Control.Monad (foldM)
import Syntax
import System.IO.Unsafe (unsafePerformIO)

typeOf :: [(String, Type)] -> Term -> Either String Type
typeOf _ (Num 13) = Right (error "unlucky")
typeOf _ (Num _) = unsafePerformIO (putStrLn "a number" >> return (Right Int))
typeOf context (Var name) = maybe (Left "unbound") Right (lookup name context)
typeOf context (Fun name param body) = Arrow param <$> typeOf ((name, param) : context) body
typeOf context (Call function arguments) = typeOf context function >>= \arrow -> foldM apply arrow arguments
  where
    apply arrow argument = do
      given <- typeOf context argument
      case arrow of
        Arrow param result | param == given -> Right result
        _ -> Left "mismatch"

typecheck :: Term -> Either String Type
typecheck = typeOf []
