"""The shell reader by itself: which programs a script runs, with which words."""

import contextlib
import shlex
import shutil
import subprocess

import pytest
from hypothesis import given, settings, strategies as st

from gpuhound.dialects.syntax.shell.follow import follow
from gpuhound.dialects.syntax.shell.word import as_typed
from gpuhound.model.errors import InputError

needs_bash = pytest.mark.skipif(not shutil.which("bash"), reason="bash is not installed")


def runs(script, **how):
    return [run for run in follow(script, **how) if run.words[0] == "go"]


def lines(script, **how):
    return [" ".join(run.words[1:]) for run in runs(script, **how)]


def in_bash(scripts):
    """The arguments that bash gives to `go`, for each script."""
    program = "go() { for w; do printf '%s\\1' \"$w\"; done >&3; printf '\\2' >&3; }; exec 3>&1 >/dev/null\n"
    program += "".join(f"(\n{script}\n)\nprintf '\\3' >&3\n" for script in scripts)
    printed = subprocess.run(["bash", "-f"], input=program, text=True, capture_output=True, check=True).stdout
    return [[run.split("\1")[:-1] for run in one.split("\2")[:-1]] for one in printed.split("\3")[:-1]]


LITERAL = r"""
go a 'b c' "d e" f\ g "" h'i'"j" $'k\tl' a#b # c
---
A=1; B="x  y"; go $A $B "$B" ${A}2 "$A$B" '$A' \$A p$B"q"
---
E=; go $E "$E" a$E ${E:-d} ${E-d} ${E:+p} "${E:=set}" $E ${E:?}
---
Z=us-east1-b; go ${Z%-*} ${Z%%-*} ${Z#*-} ${Z##*-} ${Z%x}
---
a=(1 "2 3"
  4 # four
); a+=(5); go "${a[@]}" ${a[@]} "${a[*]}" ${a[1]} "$a" ${#a[@]} "x${a[@]}y"
---
none=(); go "${none[@]}" ${none[@]+"${none[@]}"} "${none[*]}"
---
F="--a"; F+=" --b"; F="$F --c=1"; go $F
---
go vm-{1..3} {a,b}{c,d} {08..10} {c..a} {1..9..4} {x} "{a,b}" a{b,{c,d}}e {a,} x{}
---
for i in a "b c" {1..2}; do go "$i"; done
---
N=2; for i in $(seq $N) `seq 2 3 8`; do go $i; done; for ((j = 0; j < N; j++)); do go $j; done
---
z=(p q); for i in 0 1; do go ${z[$i]} ${z[i]}; done
---
for i in 1 2 3 4; do [ $i = 2 ] && continue; [[ $i -ge 4 ]] && break; go $i; done
---
for i in 1 2; do for j in 1 2; do go $i$j; continue 2; done; done
---
f() { local A=$1; shift; go "$A" "$@" $#; }; A=out; f 1 "2 3"; go $A
---
function f { go in; return; go never; }; f
---
run() { "$@"; }; run go wrapped
---
A=1; (A=2; go $A); go $A; A=3 go $A; go $A; true | A=4; go $A
---
K=t4; case $K in l4|a100) go no;; t4) go yes;; *) go other;; esac
---
if [ -z "" ]; then go 1; elif true; then go 2; else go 3; fi; if ! true; then go 4; fi
---
false && go 1 || go 2; true || go 3; go 4; (exit; go 5)
---
C="go 'a b'"; eval "$C" c
---
set -eo pipefail; set -- p "q r"; go "$2" $1
---
cat <<EOF | cat; go 1
go 2
EOF
go 3 2>&1 >/dev/null
---
x=$(go inner); go \
  outer
---
IFS=$'\n\t'; A="a b"; go $A
---
export A=1 B; declare -a L=(x y); readonly C=2; unset D; go $A ${L[1]} $C $D
---
R=old; export R=new Z=$R-b; f() { local a=$1 b=$a; go $b; }; a=outer; f inner; go $R $Z
---
f() { go 1; }; f; f() { go 2; }; f; (f() { go 3; }; f); f
---
A=1; f() { declare A; go ${A:-unset}; }; f; go $A
"""


@needs_bash
def test_scripts_of_literals_expand_as_in_bash():
    scripts = LITERAL.split("\n---\n")
    for script, expected in zip(scripts, in_bash(scripts), strict=True):
        assert [list(run.words[1:]) for run in runs(script)] == expected, script


SCRAPS = ["$A", '"$A"', "${B}", '"$E"', "$E", "'q r'", "x", "{1,2}", '"${L[@]}"', "${L[@]}", "${E:-u v}", " ", " ", ","]


@needs_bash
@settings(max_examples=5)
@given(st.lists(st.lists(st.sampled_from(SCRAPS), max_size=6), min_size=60, max_size=60))
def test_random_words_expand_as_in_bash(commands):
    scripts = ["A='a  b'; B=' c '; E=; L=(l 'm n'); go " + "''".join(scraps) for scraps in commands]
    assert [[list(run.words[1:]) for run in runs(script)] for script in scripts] == in_bash(scripts)


@given(st.lists(st.text("ab '\"\\$(){},<>#;|\n\t=é")))
def test_quoted_words_come_back(words):
    assert [list(run.words[1:]) for run in runs("#!/bin/sh\ngo " + shlex.join(words))] == [words]


@pytest.mark.parametrize(
    "script",
    [
        "go $A",
        "A=$(cat f); go $A",
        "A=1; if x; then A=2; fi; go $A",
        "A=1; x && A=2; go $A",
        "A=1; while x; do go $A; A=2; done",
        "A=1; read -r A; go $A",
        "A=1; printf -v A 2; go $A",
        "A=1; ((A++)); go $A",
        "A=1; : $((A += 1)); go $A",
        "A=1; source settings.sh; go $A",
        ". settings.sh; go ${A:-1}",
        'A=1; eval "$B"; go $A',
        "A=1; export $(cat .env); go $A",
        "A=1; f() { A=2; }; x || f; go $A",
        "A=1; for i in $LIST; do A=2; done; go $A",
        "A=1; case $1 in a) A=2;; esac; go $A",
        "A=(1); A[0]=2; go $A",
        "A=abc; go ${A/b/c}",
        "A=B; B=1; go ${!A}",
        "IFS=,; A=1,2; go $A",
        "go ${INHERITED:-1}",
        "go ${A:-}",
        "go ${A:+--flag}",
        "go ${{ inputs.zone }}",
    ],
)
def test_what_only_running_would_tell_stays_unknown(script):
    assert [run.words[1].known for run in runs(script, inherited={"INHERITED"})] == [False]


@pytest.mark.parametrize(
    ("word", "splits"), [("$A", True), ('"$A"', False), ('"$@"', True), ('"${a[@]}"', True), ('"$(x)"', False)]
)
def test_an_unknown_word_says_whether_it_may_be_several(word, splits):
    assert any(piece.splits for piece in runs(f"go {word}")[0].words[1].pieces) == splits


def test_a_branch_that_leaves_the_script_leaves_a_variable_known():
    assert lines('A=1; if [ -z "$B" ]; then A=2; exit 1; fi; go $A') == ["1"]


def test_a_default_is_taken_and_remembered():
    (word,) = runs('Z="${ZONE:-z}"; go --zone=$Z')[0].words[1:]
    assert (word, word.pieces[-1].default_of) == ("--zone=z", "ZONE")


def test_unknown_words_are_typed_again_for_the_shell():
    words = runs('A="a b"; T=$(date); go "k=$(cat "f g")" "$A" "$A-$B" vm-$T ~/x')[0].words[1:]
    assert list(map(as_typed, words)) == ['"k=$(cat "f g")"', "'a b'", "'a b'-\"$B\"", 'vm-"$(date)"', "~/x"]


@pytest.mark.parametrize(
    ("script", "repeated"),
    [
        ("while x; do go; done", True),
        ("for i in $LIST; do go; done", True),
        ("for f in *.json; do go; done", True),
        ("for i in {1..$N}; do go; done", True),
        ("x | while read n; do go && x; done", True),
        ("while true; do go; x && break; done", True),
        ("f() { go; }; x | xargs -n1 bash -c f", True),
        ("f() { go; f; }; f", True),
        ("f() { go || f; }; f", False),
        ("until go; do sleep 9; done", False),
        ("while ! go; do sleep 9; done", False),
        ("while true; do go && break; sleep 9; done", False),
        ("while :; do if out=$(go 2>&1); then exit 0; fi; done", False),
        ("while :; do go; if [ $? -eq 0 ]; then break; fi; done", False),
        ("f() { go; }", False),
    ],
)
def test_a_loop_of_unknown_length_repeats_a_command_unless_it_only_retries(script, repeated):
    assert [bool(run.loop_line) for run in runs(script)] == [repeated]


@pytest.mark.parametrize(
    ("script", "alternatives"),
    [
        ("go; go", False),
        ("go && go", False),
        ("go || exit; go", False),
        ("if x; then go; fi; if y; then go; fi", False),
        ("for z in a b; do go || break; done", False),
        ("go || go", True),
        ("if x; then go; else go; fi", True),
        ("case $1 in a) go;; b) go;; esac", True),
        ("for z in a b; do go && break; done", True),
        ("f() { go && return 0; return 1; }; f || f", True),
    ],
)
def test_alternatives_exclude_each_other(script, alternatives):
    first, second = runs(script)
    assert any((number, not ok) in first.conditions for number, ok in second.conditions) == alternatives


def test_the_environment_of_a_command():
    script = "export A=1; B=2; C=3; export C; D=4 go; env E=5 timeout 9 go; set -a; F=6; unset A; go"
    assert [run.exported() for run in runs(script)] == [
        {"A": "1", "C": "3", "D": "4"},
        {"A": "1", "C": "3", "E": "5"},
        {"A": "", "C": "3", "F": "6"},
    ]


@pytest.mark.parametrize(
    ("script", "text"),
    [
        ("A=1; go <<E\n$A \\$A $B\nE", "1 $A $B\n"),
        ("A=1; go <<-'E'\n\t$A\n\tE", "$A\n"),
        ("cat <<E | go\nx\nE", "x\n"),
        ("go <<< x", "x"),
    ],
)
def test_standard_input(script, text):
    assert runs(script)[0].stdin == text


def test_a_written_file_is_known_until_something_else_changes_it():
    first, second = runs("cat > ./f <<E\nx\nE\ngo f\nsed -i s/x/y/ f\ngo f")
    assert first.state.written(first.words[1]) == "x\n"
    assert not second.state.written(second.words[1]).known


@pytest.mark.parametrize(
    ("script", "message"),
    [
        ("x\ngo 'a", "Line 2: a quote is left open"),
        ("x\nif a; then\ngo", "Line 2: `fi` is missing"),
        ("go\ndone", "Line 2: this closes nothing"),
        ("cat <<E\ngo", "no line E"),
        ("A='eval $A'; eval $A", "levels deep"),
        ("$(" * 500, "levels deep"),
        ("${a:-" * 500, "levels deep"),
        ("go {1..999999999}", "steps"),
        ("go $(seq 999999999)", "steps"),
        ("A=aaaaaaaa; " + "A=$A$A; " * 60, "steps"),
        ("go " + "{a,b}" * 60, "steps"),
        ("x" * 2_000_000, "longer than 1 MB"),
    ],
    ids=lambda value: value[:20],
)
def test_what_cannot_be_followed_is_refused_with_its_cause(script, message):
    with pytest.raises(InputError, match=message):
        follow(script)


WORDS = """go a A= $A ${A $( $(( (( [[ ]] [ ] <<E && || ;; {1..2} if then else fi while do done case in esac f() f
    break exit local export set shift eval cd sudo unset cat tee return "$@" "" ```"""
TOKENS = [*"\n\n;&|()<>{}'\"`\\$#=!*~^%", "\nE\n", "for i in", *WORDS.split()]


@settings(max_examples=600)
@given(st.lists(st.tuples(st.sampled_from(TOKENS), st.sampled_from(["", " ", " ", "\n"])), max_size=14))
def test_garbled_scripts_raise_only_input_errors(tokens):
    with contextlib.suppress(InputError):
        assert all(run.words and run.line > 0 for run in follow("".join(map("".join, tokens))))


@pytest.mark.parametrize(
    "change",
    ["((N <<= 3))", "((N |= 8))", "f() { local -n to=$1; to=8; }; f N", "f() { :; }; x && f() { N=8; }; f"],
)
def test_a_variable_that_may_have_changed_is_not_known(change):
    assert [run.words[1].known for run in runs(f"N=1; {change}; go $N")] == [False]


def test_a_function_that_each_branch_defines_is_followed_as_alternatives():
    one, other = runs("if x; then f() { go big; }; else f() { go small; }; fi; f")
    assert {one.words[1], other.words[1]} == {"big", "small"}
    assert any((number, not ok) in one.conditions for number, ok in other.conditions)
