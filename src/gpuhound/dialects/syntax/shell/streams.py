"""Follow text through redirections and pipes, so that a job which a script writes can be checked."""

from collections.abc import Iterable
from typing import NamedTuple

from gpuhound.dialects.syntax.shell.builtins import output_of
from gpuhound.dialects.syntax.shell.expand import Expander
from gpuhound.dialects.syntax.shell.state import Invocation, State
from gpuhound.dialects.syntax.shell.tree import Redirect
from gpuhound.dialects.syntax.shell.word import Piece, Word


class Streams(NamedTuple):
    text: Word | None = None
    """Standard input, or else the `file` that it comes from."""
    file: Word | None = None
    outputs: tuple[tuple[str, Word], ...] = ()


def redirected(redirects: Iterable[Redirect], expander: Expander, streams: Streams) -> Streams:
    for redirect in redirects:
        operator, target = redirect.operator.removeprefix("0"), Word.of(expander.value(redirect.target))
        if operator.startswith("<<"):
            streams = streams._replace(text=target, file=None)
        elif operator == "<":
            streams = streams._replace(text=None, file=target)
        elif ">" in operator and not operator.endswith("&") and target != "/dev/null":
            streams = streams._replace(outputs=(*streams.outputs, (operator, target)))
    return streams


def output(run: Invocation) -> Streams:
    """What a command prints, as the input of the next."""
    match run.words:
        case ["cat"] | ["cat", "-"] | ["tee", _]:
            return Streams(run.stdin, run.input_file)
        case ["cat", name]:
            return Streams(file=name)
        case ["echo", text]:
            return Streams(Word.of((*text.pieces, Piece("\n"))))
    return Streams(output_of(run.line))


def after_output(run: Invocation | None, streams: Streams, state: State, line: int) -> State:
    printed = output(run).text if run else None
    teed = [(">", run.words[1])] if run and run.words[0] == "tee" and len(run.words) == 2 else []
    for operator, name in (*teed, *streams.outputs):
        replaces = printed is not None and operator in (">", "1>", ">|")
        state = state.writing(name, (printed if printed and replaces else output_of(line)).pieces)
    return state
