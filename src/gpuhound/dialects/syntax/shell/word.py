"""A word of a command after expansion, with what could not be expanded left in it."""

import re
import shlex
from collections.abc import Iterable
from typing import NamedTuple


class Piece(NamedTuple):
    text: str
    """If it is not known, the expression that stands for it, such as `$ZONE`."""
    known: bool = True
    splits: bool = False
    """It is not known, and may become any number of words."""
    default_of: str = ""
    """The variable that was taken to be unset, for text from `${NAME:-default}`."""
    might_be: str = ""
    """The values that different branches of the script give it."""


class Word(str):
    __slots__ = ("pieces", "typed")
    pieces: tuple[Piece, ...]
    typed: str | None

    @classmethod
    def of(cls, pieces: Iterable[Piece], typed: str | None = None) -> "Word":
        pieces = tuple(pieces)
        word = cls("".join(piece.text for piece in pieces))
        word.pieces, word.typed = pieces, typed
        return word

    @property
    def known(self) -> bool:
        return all(piece.known for piece in self.pieces)

    @property
    def certain(self) -> bool:
        """Known, whatever the environment holds."""
        return all(piece.known and not piece.default_of for piece in self.pieces)


def pieces_of(word: str) -> tuple[Piece, ...]:
    return word.pieces if isinstance(word, Word) else (Piece(word),)


def as_typed(word: str) -> str:
    """The word for a shell. What a script left to the shell, such as "$NAME", is still left to it."""
    if not re.sub(r"[\n\t]", "", word).isprintable():
        escaped = (f"\\x{byte:02x}" if byte in b"'\\" or not 32 <= byte < 127 else chr(byte) for byte in word.encode())
        return f"$'{''.join(escaped)}'"
    if not isinstance(word, Word) or word.known:
        return shlex.quote(str(word))
    return word.typed or "".join(_typed(piece) for piece in word.pieces if piece.text)


def _typed(piece: Piece) -> str:
    if piece.known:
        return shlex.quote(piece.text)
    return piece.text if piece.text == "~" else f'"{piece.text}"'
