"""Follow a script's control flow, and list the programs that it would run. Where a branch is not known, take both."""

from collections.abc import Callable, Container, Mapping, Sequence
from typing import NamedTuple

from msgspec.structs import replace

from gpuhound.dialects.syntax.shell import builtins, conditions
from gpuhound.dialects.syntax.shell.expand import Expander
from gpuhound.dialects.syntax.shell.limits import MAX_CHARACTERS, Budget
from gpuhound.dialects.syntax.shell.parser import DECLARATIONS, parse
from gpuhound.dialects.syntax.shell.paste import as_shell
from gpuhound.dialects.syntax.shell.state import ARGUMENTS, Invocation, Outcome, State, Variable, joined, merged
from gpuhound.dialects.syntax.shell.streams import Streams, after_output, output, redirected
from gpuhound.dialects.syntax.shell.tree import Block, Case, Chain, For, Function, If, Node, Pipeline, Simple, While
from gpuhound.dialects.syntax.shell.word import Word, pieces_of
from gpuhound.model.errors import InputError

Settings = Callable[[Sequence[Word]], Mapping[str, str]]
"""What a command stores for later ones, as `gcloud config set` does."""


def follow(text: str, *, inherited: Container[str] = (), settings: Settings = lambda _: {}) -> list[Invocation]:
    """`inherited` has the names of the environment's variables. Their values are never used."""
    if len(text) > MAX_CHARACTERS:
        raise InputError("The script is longer than 1 MB.")
    budget = Budget()
    return _Follower(budget, inherited, settings).script(parse(as_shell(text), budget))


class _Jumps(NamedTuple):
    """The states in which `break` and `continue` leave one round of a loop."""

    breaks: list[State]
    continues: list[State]


class _Call(NamedTuple):
    recursions: list[tuple[int, State]]
    returns: list[Outcome]
    locals: list[str]


class _Follower:
    def __init__(self, budget: Budget, inherited: Container[str], settings: Settings) -> None:
        self._budget, self._inherited, self._settings = budget, inherited, settings
        self._found: list[Invocation] = []
        self._functions: dict[str, tuple[tuple[State, Node], ...]] = {}
        self._called: set[str] = set()
        self._loops: list[_Jumps] = []
        self._calls: list[_Call] = []
        self._running: dict[str, _Call] = {}
        self._exits: list[Outcome] = []
        self._last = Outcome()
        self._piped: Streams | None = None
        self._commands = 0

    def script(self, tree: Block) -> list[Invocation]:
        end = State()
        for node in tree.nodes:
            # In a copied terminal, `exit` may only leave ssh. What follows it is checked all the same.
            end = self._run(node, end).either or joined(self._exits).either or end
        # A function that the script never calls is there to be called from outside, with any arguments.
        for name in reversed(list(self._functions)):
            if name not in self._called:
                start = len(self._found)
                self._call(name, end.forgetting([ARGUMENTS]))
                self._repeat(start, self._line_that_mentions(name, start), None)
        return self._found

    def _line_that_mentions(self, function: str, end: int) -> int:
        """Where `xargs` or the like is given the function."""
        self._budget.spend(end)
        given = (run for run in self._found[:end] if any(function in word.split() for word in run.words[1:]))
        return next((run.line for run in given if run.words[0] not in ("echo", "printf", "trap")), 0)

    def _run(self, node: Node, state: State | None) -> Outcome:
        if state is None:
            return Outcome()
        self._budget.spend(1 + (len(state.variables) + len(state.stored) + len(state.results)) // 16)
        with self._budget.nested():
            self._last = self._dispatch(node, state)
        return self._last

    def _dispatch(self, node: Node, state: State) -> Outcome:
        match node:
            case Simple():
                return self._simple(node, state)
            case Block(subshell=True):
                return self._subshell(Block(node.nodes), state)
            case Block():
                outcome = Outcome(state)
                for inner in node.nodes:
                    outcome = self._run(inner, outcome.either)
                return outcome
            case Chain():
                return self._chain(node, state)
            case Pipeline():
                return self._pipeline(node, state)
            case If():
                return self._if(node, state)
            case Case():
                return self._case(node, state)
            case For() | While():
                return self._for(node, state) if isinstance(node, For) else self._while(node, state)
            case Function():
                self._functions[node.name] = (*self._functions.get(node.name, ()), (state, node.body))
                return Outcome(state)

    def _expander(self, state: State) -> Expander:
        return Expander(state, self._budget, self._inherited, self._subshell)

    def _subshell(self, node: Node, state: State) -> Outcome:
        outer, functions = (self._loops, self._calls, self._exits), self._functions.copy()
        self._loops, self._calls, self._exits = [], [], []
        outcome = joined([self._run(node, state), *self._exits])
        self._loops, self._calls, self._exits = outer
        self._functions |= functions  # New ones are kept, so that one which is never called is still followed.
        return Outcome(*(end and replace(state, stored=end.stored, results=end.results) for end in outcome))

    def _chain(self, node: Chain, state: State) -> Outcome:
        outcome = Outcome(state)
        for operator, link in node.links:
            if operator == "&&":
                outcome = joined([self._run(link, outcome.ok), Outcome(failed=outcome.failed)])
            else:
                outcome = joined([self._run(link, outcome.failed), Outcome(ok=outcome.ok)])
        return outcome

    def _pipeline(self, node: Pipeline, state: State) -> Outcome:
        if len(node.nodes) == 1:
            outcome = self._run(node.nodes[0], state)
        else:
            outcome, writer = Outcome(state), None
            for stage in node.nodes:
                start = len(self._found)
                outcome = self._subshell(stage, outcome.either or state)
                if writer is not None and start < len(self._found):
                    self._found[writer] = replace(self._found[writer], pipes_to=self._found[-1].words[0])
                writer = len(self._found) - 1 if start < len(self._found) else None
                simple = writer is not None and isinstance(stage, Simple)
                self._piped = output(self._found[-1]) if simple else Streams(builtins.output_of(self._budget.line))
            self._piped = None
        return outcome.negated if node.negated else outcome

    def _if(self, node: If, state: State | None) -> Outcome:
        outcomes = []
        for condition, body in node.arms:
            taken, state = self._run(condition, state)
            outcomes.append(self._run(body, taken))
        return joined([*outcomes, self._run(node.otherwise, state)])

    def _case(self, node: Case, state: State) -> Outcome:
        expander = self._expander(state)
        subject, outcomes, rest = Word.of(expander.value(node.subject)), list[Outcome](), Outcome(failed=state)
        for raws, body in node.arms:
            if rest.failed is not None:
                patterns = [Word.of(expander.value(raw)) for raw in raws]
                rest = self._decided(rest.failed, None if node.falls_through else conditions.matches(subject, patterns))
                entered = merged([rest.ok, *outcomes[-1]]) if node.falls_through and outcomes else rest.ok
                outcomes.append(self._run(body, entered))
        return joined([*outcomes, Outcome(rest.failed)])

    def _for(self, node: For, state: State) -> Outcome:
        self._budget.line = node.line
        expander = self._expander(state)
        words = expander.words(node.words)
        uncounted = any(piece.splits for word in words for piece in word.pieces)
        if uncounted or any(conditions.has_wildcard(word) or "{" in word for word in words if word.known):
            loop = While(node.line, Block(()), node.body)
            return self._while(loop, expander.state.forgetting([node.name]), ends=True)
        current: State | None = expander.state
        breaks = []
        for word in words:
            variable = Variable((word.pieces,), state.exports(node.name))
            current, broken = self._round(node.body, current and current.assigned({node.name: variable}))
            breaks += broken
        return self._decided(merged([current, *breaks]), None)

    def _while(self, node: While, state: State, *, ends: bool = False) -> Outcome:
        """Go round until the variables that the loop changes are all unknown, and keep the last round."""
        start = len(self._found)
        while True:
            del self._found[start:]
            tested = self._run(node.condition, state)
            again, breaks = self._round(node.body, tested.ok)
            widened = merged([state, again]) or state
            if widened == state:
                self._repeat(start, node.line if again else 0, again)
                return self._decided(merged([tested.failed, *breaks, state if ends else None]), None)
            state = widened

    def _round(self, body: Block, state: State | None) -> tuple[State | None, list[State]]:
        self._loops.append(_Jumps([], []))
        outcome = self._run(body, state)
        jumps = self._loops.pop()
        return merged([*outcome, *jumps.continues]), jumps.breaks

    def _repeat(self, start: int, line: int, again: State | None) -> None:
        """A command that is repeated only after it failed succeeds once at most."""
        for index, run in enumerate(self._found[start:], start):
            if line and not (again and (run.number, False) in again.results):
                self._found[index] = replace(run, loop_line=line)

    def _decided(self, state: State | None, succeeds: bool | None) -> Outcome:
        if succeeds is not None or state is None:
            return Outcome(state) if succeeds else Outcome(failed=state)
        self._commands += 1
        return Outcome(*(replace(state, results=state.results | {(self._commands, ok)}) for ok in (True, False)))

    def _simple(self, node: Simple, state: State) -> Outcome:
        self._budget.line = node.line
        last, piped, expander = self._last, self._piped, self._expander(state)
        words = expander.words(node.words)
        if words and words[0] in DECLARATIONS:
            local = bool(self._calls) and words[0] in ("local", "declare", "typeset") and "-g" not in words
            builtins.declare(expander, words, node.assignments, local=local)
            if local:
                self._calls[-1].locals.extend(builtins.declared_names(words, node.assignments))
            return Outcome(expander.state)
        streams = redirected(node.redirects, expander, piped or Streams())
        before = expander.state
        for assignment in node.assignments:
            builtins.assign(expander, assignment, export=bool(words))
        if not words:
            after = after_output(None, streams, expander.state, node.line)
            substituted = expander.substituted or Outcome(after)
            return Outcome(*(end and replace(after, results=end.results) for end in substituted))
        if words[0] in conditions.TESTS:
            operands = conditions.operands(words)
            if (success := conditions.asks_for_success(operands)) is not None and last.either == state:
                return last if success else last.negated
            return self._decided(before, conditions.holds(operands))
        outcome = self._command(words, expander.state, streams, node.line)
        names = [assignment.name for assignment in node.assignments]
        return Outcome(*(end and end.restoring(names, before) for end in outcome)) if names else outcome

    def _command(self, words: Sequence[Word], state: State, streams: Streams, line: int) -> Outcome:
        if words[0] in self._functions:
            arguments = Variable(tuple(word.pieces for word in words[1:]))
            called = after_output(None, streams, state, line).assigned({ARGUMENTS: arguments})
            return Outcome(*(end and end.restoring([ARGUMENTS], state) for end in self._call(words[0], called)))
        if words[0] in ("exit", "return", "break", "continue"):
            return self._jump(words, state)
        if words[0] == "eval" and all(word.known for word in words):
            return self._run(parse(" ".join(words[1:]) + "\n", self._budget, line), state)
        if words[0] == "false":
            return Outcome(failed=state)
        if after := builtins.after_builtin(words, state, line):
            return Outcome(after)
        words, settings = builtins.unwrapped(words)
        environment = state.assigned(settings) if settings else state
        run = Invocation(tuple(words), line, self._commands + 1, environment, streams.text, streams.file)
        self._found.append(run)
        state = after_output(run, streams, builtins.after_program(words, state, line), line)
        if stored := self._settings(words):
            state = state.storing({key: pieces_of(word) for key, word in stored.items()})
        return self._decided(state.after_unread_code(line) if words[0] == "eval" else state, None)

    def _call(self, name: str, state: State) -> Outcome:
        if running := self._running.get(name):
            running.recursions.append((self._budget.line, state))
            return self._decided(state.after_unread_code(self._budget.line), None)
        call, start = _Call([], [], []), len(self._found)
        self._called.add(name)
        self._running[name] = call
        self._calls.append(call)
        outcome = self._body(name, state)
        del self._running[name], self._calls[-1]
        for line, again in call.recursions:
            self._repeat(start, line, again)
        return Outcome(*(end and end.restoring(call.locals, state) for end in joined([outcome, *call.returns])))

    def _body(self, name: str, state: State) -> Outcome:
        """The last definition counts. If that one was made in a branch, so may those before it."""
        first, *later = self._functions[name]
        outcomes, rest = [], Outcome(failed=state)
        for defined, body in reversed(later):
            if rest.failed is None:
                break
            rest = self._decided(rest.failed, defined.results <= state.results or None)
            outcomes.append(self._run(body, rest.ok))
        return joined([*outcomes, self._run(first[1], rest.failed)])

    def _jump(self, words: Sequence[Word], state: State) -> Outcome:
        number = int(words[1]) if words[1:] and words[1].isdecimal() and len(words[1]) < 4 else None
        if words[0] in ("exit", "return"):
            ends = self._calls[-1].returns if words[0] == "return" and self._calls else self._exits
            ends.append(self._decided(state, None if number is None else number == 0))
        elif self._loops:
            jumps = self._loops[-min(number or 1, len(self._loops))]
            (jumps.breaks if words[0] == "break" else jumps.continues).append(state)
        else:
            return Outcome(state)
        return Outcome()
