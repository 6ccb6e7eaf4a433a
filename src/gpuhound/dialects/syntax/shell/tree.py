"""The syntax tree of a script."""

from msgspec import Struct


class Text(Struct, frozen=True):
    text: str
    quoted: bool = False


class Parameter(Struct, frozen=True):
    """`$NAME`, `${NAME[index]}` or `${NAME<operator><operand>}`."""

    source: str
    quoted: bool
    name: str
    index: str | None = None
    operator: str = ""
    operand: "tuple[Part, ...]" = ()


class Computed(Struct, frozen=True):
    """A command substitution, with its commands, or anything else whose value takes a running shell."""

    source: str
    quoted: bool
    body: "Node | None" = None


Part = Text | Parameter | Computed


class RawWord(Struct, frozen=True):
    parts: tuple[Part, ...]
    source: str = ""


class Assignment(Struct, frozen=True):
    name: str
    values: tuple[RawWord, ...]
    appends: bool = False
    is_array: bool = False
    index: str | None = None


class Redirect(Struct):
    operator: str
    target: RawWord
    """A file, or the text of a here-document, which is filled in at the end of its line."""


class Simple(Struct, frozen=True):
    line: int
    words: tuple[RawWord, ...] = ()
    assignments: tuple[Assignment, ...] = ()
    """Those before the command, and the arguments of `export` and its kin."""
    redirects: tuple[Redirect, ...] = ()


class Block(Struct, frozen=True):
    nodes: "tuple[Node, ...]"
    subshell: bool = False


class Chain(Struct, frozen=True):
    """Commands joined by `&&` and `||`. The first counts as following `&&`."""

    links: "tuple[tuple[str, Node], ...]"


class Pipeline(Struct, frozen=True):
    nodes: "tuple[Node, ...]"
    negated: bool = False


class If(Struct, frozen=True):
    arms: tuple[tuple[Block, Block], ...]
    otherwise: Block


class Case(Struct, frozen=True):
    subject: RawWord
    arms: tuple[tuple[tuple[RawWord, ...], Block], ...]
    falls_through: bool


class For(Struct, frozen=True):
    line: int
    name: str
    words: tuple[RawWord, ...]
    body: Block


class While(Struct, frozen=True):
    line: int
    condition: "Node"
    body: Block


class Function(Struct, frozen=True):
    name: str
    body: "Node"


Node = Simple | Block | Chain | Pipeline | If | Case | For | While | Function
