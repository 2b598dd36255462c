"""From a formula's text to Python syntax trees, by R's rules of precedence (R's ?Syntax).

Python's spellings of calls, lists, methods and operators are read too. A name keeps its dots and
backticks, R's `:` is held as `@`, and `{a / b}` as a set of one.
"""

import ast
import re
from collections.abc import Callable
from functools import lru_cache
from typing import NoReturn, TypeVar

_TOKEN = re.compile(
    r"""(?P<number>(?:\d[\d_]*\.?\d*|\.\d+)(?:[eE][-+]?\d+)?L?)
    |(?P<text>r?"(?:\\.|[^"\\])*"|r?'(?:\\.|[^'\\])*')
    |(?P<name>`(?:\\.|[^`\\])*`|(?:\w+::)?(?:[\w.]|[^\x00-\x7f\s])+)
    |(?P<sign>%(?:in|/)?%|\*\*|//|[<>=!]=|\S)""",
    re.VERBOSE,
)
_ONLY_IN_R = re.compile(r"\^|!|:|%.*%|\d+L")
_NOT, _COMPARISON, _RANGE, _SIGN, _POWER = 3, 4, 8, 9, 10
_BINARY: dict[str, tuple[int, ast.operator | ast.cmpop]] = {
    "|": (1, ast.BitOr()),
    "&": (2, ast.BitAnd()),
    "==": (_COMPARISON, ast.Eq()),
    "!=": (_COMPARISON, ast.NotEq()),
    "<": (_COMPARISON, ast.Lt()),
    "<=": (_COMPARISON, ast.LtE()),
    ">": (_COMPARISON, ast.Gt()),
    ">=": (_COMPARISON, ast.GtE()),
    "+": (5, ast.Add()),
    "-": (5, ast.Sub()),
    "*": (6, ast.Mult()),
    "/": (6, ast.Div()),
    "%": (6, ast.Mod()),
    "//": (6, ast.FloorDiv()),
    "%%": (7, ast.Mod()),
    "%/%": (7, ast.FloorDiv()),
    "%in%": (7, ast.In()),
    ":": (_RANGE, ast.MatMult()),
    "^": (_POWER, ast.Pow()),
    "**": (_POWER, ast.Pow()),
}
_UNARY = {
    "!": (_NOT, ast.Invert()),
    "~": (_SIGN, ast.Invert()),
    "-": (_SIGN, ast.USub()),
    "+": (_SIGN, ast.UAdd()),
}
_Item = TypeVar("_Item")


def parse_formula(text: str) -> tuple[ast.expr, ast.expr]:
    """The response, and the right side."""
    parser = _Parser(text)
    left = None if parser.peek() == "~" else parser.expression()
    if left is None or not parser.peek():
        raise ValueError(f"The formula must have the form 'y ~ a + b', not {text[:200]!r}.")
    parser.expect("~")
    right = parser.expression()
    parser.expect("")
    return left, right


def parse_code(code: str) -> ast.expr:
    """The tree of a variable's code, which is Python's syntax."""
    try:
        return ast.parse(code, mode="eval").body
    except (SyntaxError, MemoryError) as error:  # the parser's stack overflows as the latter
        raise ValueError(f"{code[:80]!r} in the formula is not valid code.") from error


def column_name(name: str) -> str:
    return re.sub(r"\\([`\\])", r"\1", name[1:-1]) if name.startswith("`") else name


@lru_cache(maxsize=1024)
def spelling(tree: ast.expr, text: str) -> str:
    """What results call a variable: as Python prints it, or as typed if Python would differ."""
    if isinstance(tree, ast.Set):
        return spelling(tree.elts[0], text)
    typed = text[tree.col_offset : tree.end_col_offset]
    printed = re.sub(r"`(?!\d)(\w+)`", r"\1", ast.unparse(tree))
    in_r = any(_ONLY_IN_R.fullmatch(token[0]) for token in _TOKEN.finditer(typed))
    return " ".join(typed.split()) if in_r or printed.count("(") > typed.count("(") else printed


class _Parser:
    """Precedence climbing. A node's column offsets give its place in the text."""

    def __init__(self, text: str) -> None:
        self.text = text
        self.tokens = list(_TOKEN.finditer(text))
        self.at = 0

    def peek(self, ahead: int = 0) -> str:
        return self.tokens[self.at + ahead][0] if self.at + ahead < len(self.tokens) else ""

    def take(self, token: str) -> bool:
        found = self.peek() == token
        self.at += found
        return found

    def expect(self, token: str) -> None:
        if not self.take(token):
            self.refuse()

    def refuse(self) -> NoReturn:
        reason = "it ends too soon"
        if self.peek():
            before = self.text[: self.tokens[self.at].start()].rstrip()
            reason = f"{self.peek()!r} cannot follow {before[-30:]!r}"
        raise ValueError(
            f"Cannot read the formula {self.text[:200]!r}: {reason}. "
            "A name with spaces or signs goes in `backticks`."
        )

    def expression(self, above: int = 0, until: str = "") -> ast.expr:
        """Read the operators that bind more tightly than `above`, stopping at `until`."""
        first, last = self.at, 0
        if self.peek() in _UNARY:
            binding, sign = _UNARY[self.peek()]
            self.at += 1
            tree = self.placed(ast.UnaryOp(sign, self.expression(binding, until)), first)
        else:
            tree = self.operand()
        while self.peek() in _BINARY and self.peek() != until:
            binding, operator = _BINARY[self.peek()]
            if binding <= above:
                break
            if binding == last == _COMPARISON:
                self.refuse()
            self.at, last = self.at + 1, binding
            right = self.expression(binding - (binding == _POWER), until)
            if isinstance(operator, ast.cmpop):
                tree = self.placed(ast.Compare(tree, [operator], [right]), first)
            else:
                tree = self.placed(ast.BinOp(tree, operator, right), first)
        return tree

    def placed(self, tree: ast.expr, first: int) -> ast.expr:
        tree.col_offset = self.tokens[first].start()
        tree.end_col_offset = self.tokens[self.at - 1].end()
        return tree

    def operand(self) -> ast.expr:
        first = self.at
        tree = self.atom()
        while True:
            if not hasattr(tree, "col_offset"):
                self.placed(tree, first)
            if self.take("("):
                given = self.items(self.argument, ")")
                arguments = [value for name, value in given if name is None]
                tree = ast.Call(tree, arguments, [ast.keyword(*pair) for pair in given if pair[0]])
            elif self.take("["):
                tree = ast.Subscript(tree, self.subscript(), ast.Load())
            elif self.peek().startswith(".") and self.peek()[1:2].isalpha():
                for name in self.peek()[1:].split("."):
                    tree = ast.Attribute(tree, name, ast.Load())
                self.at += 1
            else:
                return tree

    def atom(self) -> ast.expr:
        if self.take("("):
            items = self.items(self.expression, ")")
            is_tuple = len(items) != 1 or self.peek(-2) == ","
            return ast.Tuple(items, ast.Load()) if is_tuple else items[0]
        if self.take("["):
            return ast.List(self.items(self.expression, "]"), ast.Load())
        if self.take("{"):
            return self.braces()
        token = self.peek()
        kind = self.tokens[self.at].lastgroup if token else "sign"
        if kind == "sign":
            self.refuse()
        try:
            constant = None if kind == "name" else ast.literal_eval(token.removesuffix("L"))
        except SyntaxError:
            self.refuse()
        self.at += 1
        return ast.Name(token, ast.Load()) if constant is None else ast.Constant(constant)

    def items(self, read: Callable[[], _Item], closer: str) -> list[_Item]:
        found = []
        while not self.take(closer):
            found.append(read())
            if self.peek() != closer:
                self.expect(",")
        return found

    def argument(self) -> tuple[str | None, ast.expr]:
        name = None
        if self.peek(1) == "=" and self.peek().replace(".", "_").isidentifier():
            name, self.at = self.peek(), self.at + 2
        return name, self.expression()

    def subscript(self) -> ast.expr:
        bounds: list[ast.expr | None] = []
        while not bounds or (len(bounds) < 3 and self.take(":")):
            bounds.append(None if self.peek() in (":", "]") else self.expression(until=":"))
        if bounds == [None]:
            self.refuse()
        self.expect("]")
        return bounds[0] if bounds[0] and len(bounds) == 1 else ast.Slice(*bounds)

    def braces(self) -> ast.expr:
        def entry() -> tuple[ast.expr, ast.expr | None]:
            return self.expression(until=":"), self.expression() if self.take(":") else None

        entries = self.items(entry, "}")
        values = [value for _, value in entries if value]
        if len(values) == len(entries):
            return ast.Dict([key for key, _ in entries], values)
        keys = [key for key, _ in entries]
        return ast.Set(keys) if len(keys) == 1 else ast.List(keys, ast.Load())
