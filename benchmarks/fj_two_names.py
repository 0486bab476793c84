"""The bundled `fj` with expressions to depth 2. Its second method name makes the solver's last query far harder."""

from dataclasses import replace

from tcverify.languages import fj

language = replace(fj.language, depth=8, limits={fj.Expr: 2})
one_name = replace(language, domains={str: ["m"]})
