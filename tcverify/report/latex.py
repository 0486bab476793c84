"""Drawings and derivations as one LaTeX document, with mathpartir. Every character of the user's is escaped."""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Mapping, Sequence

from tcverify.report.blocks import Block
from tcverify.report.plain import printable

_PREAMBLE = r"""% Written by tcverify. To use a figure elsewhere, copy it with the packages and definitions below.
\documentclass{article}
\usepackage[a4paper,margin=15mm]{geometry}
\usepackage{amssymb,color,graphicx,mathpartir}
\definecolor{tcvalarm}{RGB}{180,35,24}
\definecolor{tcvcream}{RGB}{254,240,199}
\newcommand{\tcvtext}[1]{\mbox{\normalfont\ttfamily\frenchspacing #1}}
\newcommand{\tcvfails}[1]{\textcolor{tcvalarm}{#1}}
\newcommand{\tcvsuspect}[1]{{\setlength{\fboxsep}{1pt}\colorbox{tcvcream}{#1}}}
% A character that LaTeX has no name for: itself if the font has it, and otherwise its code point.
\newcommand{\tcvchar}[2]{{\tiny[U+#1]}}
\ifdefined\Umathcode\renewcommand{\tcvchar}[2]{\iffontchar\font"#1 #2\else{\tiny[U+#1]}\fi}\fi
\pagestyle{empty}
\setlength{\parindent}{0pt}
\begin{document}
\footnotesize
"""
_MATHEMATICS = """
→ rightarrow  ← leftarrow  ↔ leftrightarrow  ⇒ Rightarrow  ⇐ Leftarrow  ⇔ Leftrightarrow  ↦ mapsto  ⇝ rightsquigarrow
↑ uparrow  ↓ downarrow  ⇑ Uparrow  ⇓ Downarrow  ⟶ longrightarrow  ⟹ Longrightarrow  ⊸ multimap  ↪ hookrightarrow
⊢ vdash  ⊣ dashv  ⊨ models  ⊤ top  ⊥ bot  ∀ forall  ∃ exists  ¬ neg  ∧ wedge  ∨ vee  ∅ emptyset  ∞ infty
∈ in  ∉ notin  ⊂ subset  ⊃ supset  ⊆ subseteq  ⊇ supseteq  ∪ cup  ∩ cap  ∖ setminus  ⊔ sqcup  ⊓ sqcap  ⊑ sqsubseteq
≤ leq  ≥ geq  ≠ neq  ≡ equiv  ≈ approx  ∼ sim  ≃ simeq  ≺ prec  ≻ succ  × times  ÷ div  ± pm  ⊗ otimes  ⊕ oplus
· cdot  ∘ circ  • bullet  ★ bigstar  ⋆ star  ∗ ast  □ square  ◇ diamond  ▷ triangleright  ◁ triangleleft  ∣ mid
⟨ langle  ⟩ rangle  … ldots  ⋯ cdots  ✗ times  ✓ checkmark  ′ prime  ℓ ell  µ mu  ϕ phi  ϵ epsilon  ς varsigma
α alpha  β beta  γ gamma  δ delta  ε varepsilon  ζ zeta  η eta  θ theta  ι iota  κ kappa  λ lambda  μ mu  ν nu  ξ xi
π pi  ρ rho  σ sigma  τ tau  υ upsilon  φ varphi  χ chi  ψ psi  ω omega  Γ Gamma  Δ Delta  Θ Theta  Λ Lambda  Ξ Xi
Π Pi  Σ Sigma  Υ Upsilon  Φ Phi  Ψ Psi  Ω Omega  ℕ mathbb{N}  ℤ mathbb{Z}  ℝ mathbb{R}  𝔹 mathbb{B}
"""
_SYMBOLS = dict(re.findall(r"(\S) (\S+)", _MATHEMATICS))
_LETTERS = dict(zip("ßæÆœŒøØ", ("ss", "ae", "AE", "oe", "OE", "o", "O"), strict=True))
#: By combining character, the accents that the typewriter font has in every encoding.
_ACCENTS = dict(zip("\u0300\u0301\u0302\u0303\u0304\u0306\u0308\u030c\u0327", "`'^~=u\"vc", strict=True))


def to_latex(figures: Mapping[str, Sequence[Block]]) -> str:
    """Each figure is blocks of the kinds "drawing", "proof" and "facts"."""
    write = {"drawing": _drawing, "proof": _named_proof, "facts": _facts}
    parts = [
        "\n".join(
            [rf"\subsection*{{The {name.replace('-', ' ')}}}", *(write[block["kind"]](block) for block in blocks)]
        )
        for name, blocks in figures.items()
    ]
    return _PREAMBLE + "\n" + "\n\n".join(parts) + "\n\n\\end{document}\n"


def _text(words: str) -> str:
    words = unicodedata.normalize("NFC", printable(words))
    escaped = re.sub(r"([-,'])(?=\1)", r"\1{}", "".join(map(_character, words)))  # a pair would be a ligature
    return rf"\tcvtext{{{re.sub('(?<= ) ', '~', escaped)}}}"


def _character(character: str) -> str:
    if character in "%&#":
        return "\\" + character
    if character in '\\{}$_^~<>|"':  # the typewriter font has each where ASCII does
        return rf"\symbol{{{ord(character)}}}"
    if character == "`":
        return "{`}"
    if character.isascii() or character == "\xa0":
        return " " if character.isspace() else character
    if character in _SYMBOLS:
        return rf"\ensuremath{{\{_SYMBOLS[character]}}}"
    if character in _LETTERS:
        return rf"\{_LETTERS[character]}{{}}"
    base, *marks = list(unicodedata.normalize("NFKD", character))
    if base.isascii() and base.isalpha() and len(marks) == 1 and marks[0] in _ACCENTS:
        return rf"\{_ACCENTS[marks[0]]}{{{base}}}"
    for form, script in (("<sub>", "_"), ("<super>", "^")):
        if base.isascii() and base.isalnum() and not marks and unicodedata.decomposition(character).startswith(form):
            return rf"\ensuremath{{{{}}{script}{{{base}}}}}"
    return rf"\tcvchar{{{ord(character):04X}}}{{{character}}}"


def _toned(words: str, node: Block) -> str:
    text = _text(words)
    if node.get("suspect"):
        text = rf"\tcvsuspect{{{text}}}"
    return rf"\tcvfails{{{text}}}" if node.get("marked") else text


def _drawing(block: Block) -> str:
    """LaTeX's own `picture`, which needs no package. Its y axis points up, and its lines are straight."""
    height, scale, lines = block["height"], block["scale"], []
    for spline in block["edges"]:
        (x0, y0), (x1, y1) = spline[0], spline[-1]
        points = (x0, y0), ((x0 + x1) / 2, (y0 + y1) / 2), (x1, y1)
        lines.append(r"\qbezier" + "".join(f"({x:.1f},{height - y:.1f})" for x, y in points))
    for node in block["nodes"]:
        corner = f"{node['x']:.1f},{height - node['y'] - node['height']:.1f}"
        size = f"{node['width']:.1f},{node['height']:.1f}"
        label = (
            _toned(node["label"], node) if scale == 1 else rf"\scalebox{{{scale:.3f}}}{{{_toned(node['label'], node)}}}"
        )
        lines.append(rf"\put({corner}){{\framebox({size}){{{label}}}}}")
    opening = [rf"\setlength{{\unitlength}}{{{scale:.3f}pt}}", rf"\begin{{picture}}({block['width']:.1f},{height:.1f})"]
    body = [*opening, *(f"  {line}" for line in lines), r"\end{picture}"]
    return "\n".join([r"\begin{center}", *body, r"\end{center}"])


def _named_proof(block: Block) -> str:
    name = [f"  {_text(block['name'])} ="] if block["name"] else []
    return "\n".join([r"\begin{mathpar}", *name, _proof(block["root"], "  "), r"\end{mathpar}"])


def _proof(node: Block, margin: str) -> str:
    if "reference" in node:
        return margin + _toned(node["reference"], node)
    premises = " \\\\\n".join(_proof(premise, margin + "    ") for premise in node["premises"])
    above = f"{{\n{premises}\n{margin}  }}" if premises else "{ }"
    below = r" \\\\ ".join(_toned(line, node) for line in node["lines"])
    label = rf"[right={{\tiny{_text(node['rule'])}}}]" if node["rule"] else ""
    return f"{margin}\\inferrule*{label}\n{margin}  {above}\n{margin}  {{{below}}}"


def _facts(block: Block) -> str:
    """A box for each word, so that lines can break."""
    rows = [" ".join(map(_text, f"{label} {text}".split())) for label, text, _ in block["rows"]]
    return "\n".join([r"\begin{flushleft}", "\\par\n".join(rows), r"\end{flushleft}"])
