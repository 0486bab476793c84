"""Guessing a grammar: the classes' own annotations if those will do, and otherwise a table."""

from __future__ import annotations

import ast
import enum
import inspect
import json
import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field

from tcverify.drafting.entries import Entry
from tcverify.drafting.families import PROGRAM, STATEMENT, TERM, TYPE, Families, fields_of, union_members
from tcverify.drafting.project import Project, nodes_in
from tcverify.drafting.usage import Usage, Use
from tcverify.errors import UsageError
from tcverify.model.grammar import compile_grammar

_LINE = re.compile(r"(start_?|end_?)?(line(_?no)?|col(umn|_offset)?)|ctx_?len(gth)?")
_PLACE = re.compile(r"pos(ition)?|loc(ation)?|span|info|fi|token|tok|meta")
_NAME = re.compile(
    r"(.*_)?(name|id|ident(ifier)?|var(iable)?|param(eter)?|label|field|key|tag|formal|binder|sym(bol)?)|x"
)
_TYPED = re.compile(r"(.*_)?(type|ty|typ|tp|annot(ation)?|ann)(_.*|\d)?|.*[a-z](Type|Ty)|ty[A-Z]\w*|tau")
_NUMBER = re.compile(r"n|i|k|num(ber)?|index|idx|count|size")
_PLAIN = {"int": "int", "float": "float", "bool": "bool", "str": '"name"'}


@dataclass
class Guessed:
    """A grammar as source text."""

    #: The statements that define it, if any; the expression for it; and the lines of `domains`.
    definition: str
    expression: str
    domains: list[str] = field(default_factory=list)
    #: What the reader should check, one sentence each.
    doubts: list[str] = field(default_factory=list)
    #: The classes that look like syntax and are in no program.
    left_out: list[str] = field(default_factory=list)
    has_text: bool = False
    #: What a function of the user's may expect in place of `program`.
    subjects: list[str] = field(default_factory=lambda: ["program"])


class GrammarGuesser:
    def __init__(self, project: Project, families: Families, checking: Sequence[ast.AST], recursive: set[str]) -> None:
        self._project, self._families, self._checking = project, families, checking
        self._classes = [cls for members in families.members.values() for cls in members]
        self._fields = {cls: fields_of(cls) or [] for cls in self._classes}
        names = {cls.__name__: [each.name for each in fields] for cls, fields in self._fields.items()}
        self._usage = Usage(project.sources.values(), names, recursive)
        self._table: dict[str, list[tuple[str, str]]] = {}
        self._doubts: list[str] = []

    def guesses(self, entry: Entry) -> Iterator[Guessed]:
        """One for each thing that a program might be, the likeliest first."""
        members = self._families.members
        words = re.findall(r"\w+", _text(entry.parameter.annotation) if entry.parameter else "")
        named = next(filter(None, map(self._families.family_named, words)), None)
        starts = [PROGRAM, named, STATEMENT, TERM]
        for start in [each for each in dict.fromkeys(starts) if each and each != TYPE and each in members]:
            is_list = start == named and words[0].lower() in ("list", "sequence")
            whole = self._families.whole(start) or (members[start][0] if len(members[start]) == 1 else None)
            self._table, self._doubts = {}, []
            guessed = (None if whole is None else self._annotated(whole, is_list)) or self._tabled(start, is_list)
            guessed.has_text = not is_list and all(cls.__str__ is not object.__str__ for cls in members[start])
            if start == PROGRAM:
                guessed.subjects += [f"program.{each.name}" for each in self._fields[members[start][0]][:1]]
            elif start == STATEMENT and not is_list:
                guessed.subjects.append("[program]")
            yield guessed

    def _annotated(self, whole: object, is_list: bool) -> Guessed | None:
        domains: dict[object, list[object]] = {}
        lines = []
        for cls, parameter in ((cls, each) for cls, fields in self._fields.items() for each in fields):
            key, use = f"{cls.__name__}.{parameter.name}", self._usage.of(cls.__name__, parameter.name)
            if self._is_position(parameter, use):
                domains[parameter.name] = [_nowhere(parameter)]
            elif _text(parameter.annotation) == "str" and (words := self._words(cls, parameter.name, use)):
                domains[key] = list(words)
        while True:
            try:
                syntax = compile_grammar(whole, domains=domains)
                break
            except UsageError as error:
                unused = next((key for key in domains if f"has no field {key!r}" in str(error)), None)
                if unused is None:
                    return None
                del domains[unused]  # no program holds its class
        if syntax.omissions:
            return None
        for name, values in domains.items():
            why = "the strings that the code has for it" if "." in str(name) else "a source position, held constant"
            lines.append(f"{_quoted(str(name))}: {_listed(values)},  # GUESS: {why}")
        spelt = self._project.spell(whole)
        doubt = f"programs are of type {spelt}, and the classes' annotations are their grammar"
        left = self._left_out(lambda cls: any(rule.make is cls for rule in syntax.constructors))
        return Guessed("", f"list[{spelt}]" if is_list else spelt, lines, [doubt], left)

    def _tabled(self, start: str, is_list: bool) -> Guessed:
        self._reach(start)
        lines = ["GRAMMAR = Grammar(", f'    "{"block" if is_list else start}",']
        if is_list:
            self._table = {"block": [(f'(["{start}"],)', "")], **self._table}
        for name, alternatives in sorted(self._table.items(), key=lambda pair: pair[0] == "name"):
            if any(note for _, note in alternatives) or len(alternatives) > 4:
                rows = [f"        {text},{note and f'  # GUESS: {note}'}" for text, note in alternatives]
                lines += [f"    {name}=[", *rows, "    ],"]
            else:
                lines.append(f"    {name}=[{', '.join(text for text, _ in alternatives)}],")
        text = "\n".join([*lines, ")"])
        doubts = ["each alternative is a class and its arguments, going by their names and how the code uses them"]
        left = self._left_out(lambda cls: bool(re.search(rf"\.{cls.__name__}\b", text)))
        return Guessed(text, "GRAMMAR", [], [*doubts, *self._doubts], left)

    def _left_out(self, is_held: Callable[[type], bool]) -> list[str]:
        """Types that no program writes are not missed."""
        types = self._families.members.get(TYPE, ())
        everything = [*self._classes, *self._families.unreadable]
        return [cls.__name__ for cls in everything if cls not in types and not is_held(cls)]

    def _reach(self, family: str) -> str:
        """Put a nonterminal in the table, and give the text of a field that holds one."""
        if family not in self._table:
            self._table[family] = []
            if family == "name":
                self._table[family] = [('"x"', ""), ('"y"', "")]
            elif family == TYPE:
                self._table[family] = self._types()
            else:
                self._table[family] = [self._alternative(cls, family) for cls in self._families.members[family]]
        return f'"{family}"'

    def _types(self) -> list[tuple[str, str]]:
        """Base types are often constants, and unification variables are not written in programs."""
        project, alternatives = self._project, []
        for cls in self._families.members.get(TYPE, ()):
            constants = list({id(held): held for _, _, held in project.members() if type(held) is cls}.values())
            is_leaf = all(_NAME.fullmatch(each.name) or each.default is not each.empty for each in self._fields[cls])
            if constants and is_leaf:
                alternatives += [(project.spell(each), "") for each in constants]
            elif not re.search("Var|Meta|Scheme|Unknown|Hole", cls.__name__):
                alternatives.append(self._alternative(cls, TYPE))
        returned = [node.value for node in nodes_in(self._checking) if isinstance(node, ast.Return) and node.value]
        for value in returned:
            if isinstance(value, ast.Constant) and isinstance(value.value, str):
                alternatives.append((f"(Literal[{_quoted(value.value)}],)", "a type that the checker returns"))
            elif isinstance(value, ast.Name) and value.id in _PLAIN:
                alternatives.append((value.id, "a type that the checker returns"))
            elif isinstance(value, ast.Name | ast.Attribute):
                alternatives += [(text, "a type that the checker returns") for text in self._constant(value)]
        texts: dict[str, str] = {}
        for text, note in alternatives:
            texts.setdefault(text, note)
        if all('"type"' in text and "[" not in text for text in texts):
            texts['"int"'] = "no base type was found; put the real ones here"
        return list(texts.items())

    def _constant(self, node: ast.Name | ast.Attribute) -> list[str]:
        """How to spell a module's constant or an enum's member, if that is what the node names."""
        first, _, member = ast.unparse(node).partition(".")
        for module, name, held in self._project.members():
            if name == first and isinstance(held, enum.EnumType) and member in held.__members__:
                return [f"{self._project.spell(held)}.{member}"]
            if name == first and not member and not callable(held) and not inspect.ismodule(held):
                text = (
                    f"{self._project.alias(module)}.{name}"
                    if isinstance(held, str | tuple)
                    else self._project.spell(held)
                )
                return [f"(Literal[{text}],)" if isinstance(held, str | tuple) else text]
        return []

    def _alternative(self, cls: type, family: str) -> tuple[str, str]:
        fields = [each for each in self._fields[cls] if each.kind is not each.KEYWORD_ONLY]
        arguments = [self._argument(cls, each, family) for each in fields]
        head = self._project.spell(cls)
        text = f"({head}, {', '.join(arguments)})" if arguments else f"({head},)"
        return text, ", ".join(each.name for each in fields)

    def _argument(self, cls: type, parameter: inspect.Parameter, family: str) -> str:
        name, use = parameter.name.strip("_"), self._usage.of(cls.__name__, parameter.name)
        if self._is_position(parameter, use):
            return repr(_nowhere(parameter))
        if words := self._words(cls, name, use):
            self._table[key := f"{cls.__name__.lower()}_{name}"] = [(_quoted(word), "") for word in words]
            return f'"{key}"'
        if (text := self._annotation(_text(parameter.annotation))) is None:
            text = self._by_use(cls, name, use, family)
        is_optional = use.is_optional and not use.is_key
        return f'{text[:-1]}?"' if is_optional and re.fullmatch(r'"\w+"', text) else text

    def _by_use(self, cls: type, name: str, use: Use, family: str) -> str:
        is_plural = name.endswith("s") and not re.fullmatch(".?s|[lr]hs|.*ss|alias|cons|pos", name)
        if use.is_dict:
            value = self._item("type" if re.search("param|formal|type", name) else "", family)
            return f"{{{self._reach('name')}: {value}}}"
        if use.items and len(use.items) == 2:
            is_typed = re.match("param|formal", name) or _TYPED.fullmatch(use.items[1])
            second = self._reach(TYPE) if is_typed else self._item("", family)
            return f"[({self._reach('name')}, {second}), Items(distinct_by=0)]"
        if use.items is not None or (is_plural and not use.is_term):
            return f"[{self._item(name.removesuffix('s'), family)}]"
        if use.is_term and not _TYPED.fullmatch(name):
            return self._item("", family)
        if use.classes:
            return " | ".join(use.classes)
        if re.fullmatch("val(ue)?|v|b|s|literal|lit|flag|text", name) or _NUMBER.fullmatch(name):
            return self._literal(cls, name, family)
        return self._reach("name") if use.is_key else self._item(name, family)

    def _item(self, name: str, family: str) -> str:
        """What a field of this name holds, or each item of it."""
        members = self._families.members
        helper = next((each for each in members if name and each.endswith(name) and each not in (TERM, TYPE)), None)
        if helper and helper != PROGRAM:
            return self._reach(helper)
        if family == TYPE:
            return self._reach("name" if re.fullmatch("name|label|var", name) else TYPE)
        if _TYPED.fullmatch(name):
            return self._reach(TYPE)
        if _NAME.fullmatch(name):
            return self._reach("name")
        is_block = re.search("stmt|statement|body|block|then|else|branch", name) and family in (STATEMENT, PROGRAM)
        return self._reach(STATEMENT if STATEMENT in members and (is_block or TERM not in members) else TERM)

    def _literal(self, cls: type, name: str, family: str) -> str:
        label = cls.__name__.lower()
        if "var" in label and _NUMBER.fullmatch(name):
            advice = 'mark it Index(), and each binder\'s body Annotated["term", Binds()]'
            self._doubts.append(f"if {cls.__name__}.{name} is a de Bruijn index, {advice}")
        for pattern, text in (
            ("bool", "bool"),
            ("float|real", "float"),
            ("str|char|var", "str"),
            ("int|num|nat", "int"),
        ):
            if re.search(pattern, label) and not (text == "str" and _NUMBER.fullmatch(name)):
                return text
        if _NUMBER.fullmatch(name):
            return "int"
        return "int | bool" if re.search("lit|const|val", label) else self._item("", family)

    def _annotation(self, text: str) -> str | None:
        """The field that an annotation describes, if it says enough."""
        try:
            return self._written(ast.parse(text, mode="eval").body)
        except (SyntaxError, LookupError):
            return None

    def _written(self, node: ast.expr) -> str:
        match node:
            case ast.Constant(value=str(text)):
                return self._written(ast.parse(text, mode="eval").body)
            case ast.Name(id=name) | ast.Attribute(attr=name):
                enums = [cls for cls in self._project.classes() if cls.__name__ == name and issubclass(cls, enum.Enum)]
                if enums or name in _PLAIN:
                    return self._project.spell(enums[0]) if enums else self._reach("name") if name == "str" else name
                if family := self._families.family_named(name):
                    return self._reach(family)
            case ast.BinOp(left=left, right=ast.Constant(value=None)):
                return _optional(self._written(left))
            case ast.BinOp() if all(word in _PLAIN for word in re.findall(r"\w+", ast.unparse(node))):
                return ast.unparse(node)
            case ast.BinOp(left=left):
                return self._written(left)
            case ast.Subscript(value=head, slice=inner):
                return self._generic(ast.unparse(head).rpartition(".")[2].lower(), getattr(inner, "elts", [inner]))
        raise LookupError

    def _generic(self, head: str, arguments: list[ast.expr]) -> str:
        if head == "literal":
            return f"Literal[{', '.join(map(ast.unparse, arguments))}]"
        parts = [self._written(each) for each in arguments if ast.unparse(each) not in ("...", "None")]
        if head == "optional" or (head == "union" and len(parts) < len(arguments)):
            return _optional(parts[0])
        if head == "tuple":
            return f"tuple[{parts[0]}, ...]" if len(parts) < len(arguments) else f"({', '.join(parts)},)"
        forms = {"list": "[{}]", "sequence": "[{}]", "set": "{{{}}}", "frozenset": "frozenset({{{}}})", "union": "{}"}
        return (forms | {"dict": "{{{}: {}}}", "mapping": "{{{}: {}}}"})[head].format(*parts)

    def _words(self, cls: type, name: str, use: Use) -> list[str]:
        """The strings that an operator, or the name of a base type, may be."""
        is_type = cls in self._families.members.get(TYPE, ()) and not use.is_key and "Var" not in cls.__name__
        is_operator = re.search("^op|op$|kind|prim", name) or (len(use.words) > 1 and not _NAME.fullmatch(name))
        return use.words if is_operator or is_type else []

    def _is_position(self, parameter: inspect.Parameter, use: Use) -> bool:
        return bool(_LINE.fullmatch(parameter.name) or (_PLACE.fullmatch(parameter.name) and not use.is_key))


def _quoted(word: str) -> str:
    return json.dumps(word, ensure_ascii=False)


def _listed(values: list[object]) -> str:
    return f"[{', '.join(_quoted(each) if type(each) is str else repr(each) for each in values)}]"


def _optional(text: str) -> str:
    return f'{text[:-1]}?"' if re.fullmatch(r'"\w+"', text) else f"{text} | None" if text.isidentifier() else text


def _nowhere(parameter: inspect.Parameter) -> object:
    """A value for a source position."""
    if type(parameter.default) in (int, str, tuple, type(None)):
        return parameter.default
    return 0 if _LINE.fullmatch(parameter.name) or _text(parameter.annotation) == "int" else None


def _text(annotation: object) -> str:
    """An annotation as it might have been written."""
    if annotation is inspect.Parameter.empty:
        return ""
    if members := union_members(annotation):
        return members[0].__name__ + (" | None" if "None" in str(annotation) else "")
    text = (
        annotation
        if isinstance(annotation, str)
        else annotation.__name__
        if type(annotation) is type
        else str(annotation)
    )
    return re.sub(r"ForwardRef\(('[^']*')[^)]*\)|<(?:class|enum) '([^']*)'>", r"\1\2", text)
