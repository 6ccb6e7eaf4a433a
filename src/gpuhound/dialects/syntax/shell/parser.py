"""Read the commands of a script, in bash's grammar, into a tree."""

import re

from gpuhound.dialects.syntax.shell.limits import Budget
from gpuhound.dialects.syntax.shell.scanner import Scanner
from gpuhound.dialects.syntax.shell.tree import (
    Assignment,
    Block,
    Case,
    Chain,
    Computed,
    For,
    Function,
    If,
    Node,
    Parameter,
    Pipeline,
    RawWord,
    Redirect,
    Simple,
    Text,
    While,
)

DECLARATIONS = ("export", "declare", "typeset", "local", "readonly")
_CLOSER = re.compile(r"(?:then|elif|else|fi|do|done|esac|\})(?![^\s;&|)<>])|;;&?|;&|\)")
_OPENER = re.compile(r"(?:if|for|select|while|until|case|\{|\[\[)(?=\s|\(\()|\(\(?")
_FUNCTION = re.compile(r"function[ \t]++([\w:.-]++)(?:[ \t]*+\(\))?|([\w:.-]++)[ \t]*+\([ \t]*+\)")
_SEPARATOR = re.compile(r";(?![;&])|&(?![&>])")
_AND_OR = re.compile(r"&&|\|\|")
_PIPE = re.compile(r"\|(?!\|)&?")
_PREFIX = re.compile(r"(!|time(?: -p)?)[ \t]++")
_ASSIGNMENT = re.compile(r"([A-Za-z_]\w*+)(?:\[([^\]\n]{0,100})\])?(\+?)=", re.A)
_REDIRECT = re.compile(r"(?!<[A-Za-z][\w ./-]{0,100}(?<! )>)([0-9]?(?:<<<|<<-?|[<>]&|>[>|]|<>|[<>](?!\())|&>>?)")
_TEST_OPERATOR = re.compile(r"[()<>|&]++")
_END_OF_TEST = re.compile(r"\]\](?![^\s;&|)])")
_COUNTING = re.compile(r"\(\((\w++)=([0-9]{1,9});\1<(=?)(?:([0-9]{1,9})|\$?\{?(\w++)\}?);(?:\1\+\+|\+\+\1|\1\+=1)\)\)")
_IN = re.compile(r"in(?=[\s;])")
_ARGUMENTS = RawWord((Parameter("$@", True, "@"),))


def parse(text: str, budget: Budget, first_line: int = 1) -> Block:
    return _Parser(text, budget, first_line).block()


class _Parser(Scanner):
    def __init__(self, text: str, budget: Budget, first_line: int = 1) -> None:
        super().__init__(text, budget, first_line)
        self._awaited: list[Redirect] = []

    def block(self, *closers: str) -> Block:
        start, nodes = self.at, list[Node]()
        with self.budget.nested():
            while self._skip_lines() < len(self.text):
                if closer := _CLOSER.match(self.text, self.at):
                    if closer[0] in closers:
                        return Block(tuple(nodes))
                    raise self.error("this closes nothing", self.at)
                node = self._chain()
                separator = self.take(_SEPARATOR)
                nodes.append(Block((node,), subshell=True) if separator and separator[0] == "&" else node)
        if closers:
            raise self.error(f"`{closers[-1]}` is missing for what is left open here", max(start - 1, 0))
        return Block(tuple(nodes))

    def _closed_by(self, *closers: str) -> tuple[Block, str]:
        block, closer = self.block(*closers), self.take(_CLOSER)
        return block, closer[0] if closer else ""

    def _skip_lines(self) -> int:
        self.skip_blanks()
        while self.take_text("\n"):
            awaited, self._awaited = self._awaited, []
            for redirect in awaited:
                self._here_document(redirect)
            self.skip_blanks()
        return self.at

    def _here_document(self, redirect: Redirect) -> None:
        delimiter = re.sub(r"""['"\\]""", "", redirect.target.source)
        closing = re.compile(rf"^[ \t]*+{re.escape(delimiter)}[ \t]*+$\n?", re.M).search(self.text, self.at)
        if closing is None:  # The shell would take every later command for text.
            raise self.error(f"the here-document is left open, with no line {delimiter}, at", self.at)
        body = self.text[self.at : closing.start()]
        body = re.sub(r"(?m)^\t+", "", body) if redirect.operator.endswith("-") else body
        literal = delimiter != redirect.target.source
        redirect.target = RawWord((Text(body, quoted=True),)) if literal else self.inner(body).expandable()
        self.at = closing.end()

    def _chain(self) -> Node:
        links = [("&&", self._pipeline())]
        while operator := self.take(_AND_OR):
            self._skip_lines()
            links.append((operator[0], self._pipeline()))
        return Chain(tuple(links)) if len(links) > 1 else links[0][1]

    def _pipeline(self) -> Node:
        negated = False
        while prefix := self.take(_PREFIX):
            negated ^= prefix[1] == "!"
        nodes = [self._command()]
        while self.take(_PIPE):
            self._skip_lines()
            nodes.append(self._command())
        return Pipeline(tuple(nodes), negated) if negated or len(nodes) > 1 else nodes[0]

    def _command(self) -> Node:
        line = self.budget.line = self.line
        if function := self.take(_FUNCTION):
            self._skip_lines()
            with self.budget.nested():
                return Function(function[1] or function[2], self._command())
        if not (opener := self.take(_OPENER)):
            return self._simple(line)
        node, redirects = self._compound(opener[0], line), list[Redirect]()
        while redirect := self._redirect():
            redirects.append(redirect)
        return Block((Simple(line, redirects=tuple(redirects)), node)) if redirects else node

    def _compound(self, opener: str, line: int) -> Node:
        match opener:
            case "if":
                return self._if()
            case "for" | "select":
                return self._for(line, chosen=opener == "select")
            case "while" | "until":
                condition = Pipeline((self._closed_by("do")[0],), negated=opener == "until")
                return While(line, condition, self._closed_by("done")[0])
            case "case":
                return self._case()
            case "[[":
                return self._test(line)
            case "((":
                self.at -= 2
                return _arithmetic(line, self.parenthesised())
        return Block(self._closed_by("}" if opener == "{" else ")")[0].nodes, subshell=opener == "(")

    def _if(self) -> If:
        arms, closer = [], "elif"
        while closer == "elif":
            condition, _ = self._closed_by("then")
            body, closer = self._closed_by("elif", "else", "fi")
            arms.append((condition, body))
        return If(tuple(arms), self._closed_by("fi")[0] if closer == "else" else Block(()))

    def _for(self, line: int, *, chosen: bool) -> Node:
        self.skip_blanks()
        if self.text.startswith("((", self.at):
            header = self.parenthesised()
            if counting := _COUNTING.fullmatch(re.sub(r"\s", "", header)):
                return For(line, counting[1], (_counted(line, counting),), self._loop_body())
            return While(line, _arithmetic(line, header), self._loop_body())
        name = self._needed_word().source
        self._skip_lines()
        words = tuple(iter(self.word, None)) if self.take(_IN) else (_ARGUMENTS,)
        return For(line, name, (_ARGUMENTS,) if chosen else words, self._loop_body())

    def _loop_body(self) -> Block:
        self.skip_blanks()
        self.take(_SEPARATOR)
        start = self._skip_lines()
        if not self.take_text("do"):
            raise self.error("the loop needs `do` before", start)
        return self._closed_by("done")[0]

    def _case(self) -> Case:
        subject, arms, closers = self._needed_word(), [], [""]
        start = self._skip_lines()
        if not self.take(_IN):
            raise self.error("`case` needs `in` before", start)
        while closers[-1] != "esac" and self._skip_lines() and not self.take_text("esac"):
            self.take_text("(")
            patterns = [self._needed_word()]
            while self._skip_lines() and self.take_text("|"):
                patterns.append(self._needed_word())
            if not self.take_text(")"):
                raise self.error("the pattern needs `)` before", self.at)
            body, closer = self._closed_by(";;", ";;&", ";&", "esac")
            arms.append((tuple(patterns), body))
            closers.append(closer)
        return Case(subject, tuple(arms), falls_through=any("&" in closer for closer in closers))

    def _test(self, line: int) -> Simple:
        words = [_literal("[[")]
        while self._skip_lines() and not self.take(_END_OF_TEST):
            operator = self.take(_TEST_OPERATOR)
            words.append(_literal(operator[0]) if operator else self._needed_word())
        return Simple(line, (*words, _literal("]]")))

    def _simple(self, line: int) -> Simple:
        words, assignments, redirects = list[RawWord](), list[Assignment](), list[Redirect]()
        while True:
            if redirect := self._redirect():
                redirects.append(redirect)
            elif (not words or words[0].source in DECLARATIONS) and (assignment := self._assignment()):
                assignments.append(assignment)
            elif word := self.word():
                words.append(word)
            elif words or assignments or redirects:
                return Simple(line, tuple(words), tuple(assignments), tuple(redirects))
            else:
                raise self.error("a command is missing", self.at)

    def _assignment(self) -> Assignment | None:
        if not (match := self.take(_ASSIGNMENT)):
            return None
        start, values = self.at, list[RawWord]()
        if is_array := self.take_text("("):
            while self._skip_lines() and (word := self.word()):
                values.append(word)
            if not self.take_text(")"):
                raise self.error("the array is left open at", start)
        elif self.text[start : start + 1].strip():
            values += filter(None, [self.word()])
        return Assignment(match[1], tuple(values), bool(match[3]), is_array, match[2])

    def _redirect(self) -> Redirect | None:
        self.skip_blanks()
        if not (operator := self.take(_REDIRECT)):
            return None
        redirect = Redirect(operator[0], self._needed_word())
        if operator[0].endswith(("<<", "<<-")) and not operator[0].endswith("<<<"):
            self._awaited.append(redirect)
        return redirect

    def _needed_word(self) -> RawWord:
        if word := self.word():
            return word
        raise self.error("a word is missing", self.at)


def _literal(text: str) -> RawWord:
    return RawWord((Text(text, quoted=True),), text)


def _arithmetic(line: int, expression: str) -> Simple:
    return Simple(line, (_literal("let"), _literal(expression)))


def _counted(line: int, counting: re.Match[str]) -> RawWord:
    """`for ((i = 0; i < N; i++))`, as the `seq` that gives the same numbers."""
    _, first, inclusive, number, name = counting.groups()
    last = _literal(number) if number else RawWord((Parameter(f"${name}", True, name),))
    command = Simple(line, (_literal("seq" if inclusive else "seq-below"), _literal(first), last))
    return RawWord((Computed(counting[0], False, Block((command,))),))
