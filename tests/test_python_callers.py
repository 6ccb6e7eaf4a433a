"""What a program meets: types, reprs, dicts, numbers and errors."""

import ast
import doctest
import inspect
import json
import re
import sys
import typing
from datetime import timedelta
from pathlib import Path

import pytest

import gpuhound
from gpuhound.model.text.keywords import as_keywords
from tests.support import NOW, spawn

SOURCE = Path(gpuhound.__file__).parent
ROOT = Path(__file__).parents[1]


def functions():
    for value in (getattr(gpuhound, name) for name in gpuhound.__all__):
        if inspect.ismodule(value):
            own = (each for _, each in inspect.getmembers(value, inspect.isfunction))
            yield from (each for each in own if each.__module__ == value.__name__ and each.__name__[0] != "_")
        elif inspect.isfunction(value):
            yield value
    yield gpuhound.Session.__init__


def hints(thing):
    found = typing.get_type_hints(thing, localns={"Action": gpuhound.Action})
    return {name: hint for name, hint in found.items() if name[0] != "_" and name != "reads"}  # that is for extensions


def types_met():
    met, waiting = set(), [hint for function in functions() for hint in hints(function).values()]
    waiting.append(gpuhound.GpuhoundError)
    while waiting:
        hint = waiting.pop()
        waiting += hint if isinstance(hint, list) else typing.get_args(hint)
        kind = typing.get_origin(hint) or hint
        if inspect.isclass(kind) and kind.__module__.startswith("gpuhound.") and kind not in met:
            met.add(kind)
            if kind is not gpuhound.Session:
                members = (getattr(each, "fget", each) for name, each in vars(kind).items() if name[0] != "_")
                waiting += (
                    hint for each in (kind, *filter(inspect.isfunction, members)) for hint in hints(each).values()
                )
            if issubclass(kind, gpuhound.Answer):
                waiting += (each for each in kind.__subclasses__() if each.__name__ != "Report")  # it becomes a page
    return met


def test_every_type_that_a_caller_meets_is_exported():
    met = types_met()
    assert len(met) > 40
    assert sorted(kind.__name__ for kind in met if getattr(gpuhound, kind.__name__, None) is not kind) == []


def test_the_manuals_examples_pass_strict_mypy(tmp_path):
    for page in (ROOT / "README.md", *(ROOT / "docs").glob("*.md")):
        text = "\n".join(re.findall(r"```python\n(.*?)```", page.read_text("utf-8"), re.DOTALL))
        if code := "".join(each.source for each in doctest.DocTestParser().get_examples(text)) or text:
            (tmp_path / f"{page.stem}_examples.py").write_text(code, "utf-8")
    names = "".join(f"gpuhound.{name}\n" for name in gpuhound.__all__)
    (tmp_path / "names.py").write_text(f"import gpuhound\n{names}gpuhound.fnd  # type: ignore[attr-defined]\n")
    files = sorted(map(str, tmp_path.glob("*.py")))
    assert len(files) > 1
    result = spawn([sys.executable, "-m", "mypy", "--strict", "--follow-imports=silent", *files], cwd=ROOT)
    assert result.status == 0, result.out


def answers(session):
    return [
        gpuhound.find(session, "l4"),
        gpuhound.types(session),
        gpuhound.vms(session),
        gpuhound.quota.limits(session, everything=True),
        gpuhound.reservations.show(session, "a100-lab"),
        gpuhound.future.show(session, "b200-sprint"),
        gpuhound.why.named(session, "notebook"),
        gpuhound.launch(session, "vm", "l4", regions="us", duration="8h").plan,
    ]


def test_a_repr_is_short():
    session = gpuhound.Session(demo=True)
    found = answers(session)
    inner = [*found[0].options, *found[0].options[-1].findings, *found[2].rows]
    for value in (session, gpuhound.launch(session, "vm", "l4", regions="us"), *found, *inner):
        assert len(repr(value)) < 600, repr(value)
    assert f"options=<{len(found[0].options)}>" in repr(found[0])
    assert "verdict='reserved'" in repr(found[0])


def test_results_turn_into_plain_dicts(cli):
    found = answers(gpuhound.Session(demo=True))
    for answer in found:
        assert json.loads(json.dumps(answer.to_dict())) == answer.to_dict()
    assert found[0].to_dict() == cli.json("find l4 --demo").json
    assert [row.to_dict() for row in found[2].rows] == cli.json("vms --demo").json["instances"]


@pytest.mark.parametrize(
    ("plan", "hours"),
    [
        (lambda s: gpuhound.launch(s, "vm", "l4", regions="us", vms=2, duration="8h"), 8),
        (lambda s: gpuhound.start(s, "notebook", until="18:00"), 6),
        (lambda s: gpuhound.reservations.create(s, "pool", gpu="l4", regions="us-west1", duration="2d"), 48),
        (lambda s: gpuhound.reservations.extend(s, "h100-train", duration="30d"), 720),
        (lambda s: gpuhound.reservations.resize(s, "h100-train", vms=1), 21 * 24 - 3),
        (lambda s: gpuhound.future.submit(s, "h100-next"), 90 * 24),
    ],
)
def test_a_plans_cost_and_end_are_values(cloud, plan, hours):
    plan = plan(gpuhound.Session(demo=True, clock=cloud.clock)).plan
    assert plan.ends_at - (plan.starts_at or NOW) == timedelta(hours=hours)
    assert plan.cost.max_usd_total == pytest.approx(plan.cost.max_usd_per_hour * hours, abs=0.05)
    prose = " ".join(plan.facts.values())
    assert f"${plan.cost.min_usd_per_hour:,.2f}" in prose
    assert f"${plan.cost.max_usd_total:,.2f}" in prose


def test_an_unknown_cost_is_none(session, project):
    project.set_quota("NVIDIA_L4_GPUS", 1, "us-east4")
    plan = gpuhound.launch(session, "vm", "l4", regions="us-east4", keep=True).plan
    assert (plan.cost, plan.ends_at, len(plan.options) > 0) == (None, None, True)


def test_an_error_names_keywords_in_python_and_flags_on_the_command_line(cli):
    with pytest.raises(gpuhound.InputError) as raised:
        gpuhound.reservations.create(gpuhound.Session(demo=True), "pool", gpu="l4")
    assert raised.value.remedy == "Give duration=, until= or keep=True."
    line = "reservations create pool --gpu l4 --demo --dry-run"
    assert cli.json(line).json["error"]["remedy"] == "Give --for DURATION, --until TIME or --keep."
    with pytest.raises(gpuhound.InputError, match=r"^Give spot=True or flex_start=True, not both\.$"):
        gpuhound.find(gpuhound.Session(demo=True), "l4", spot=True, flex_start=True)


@pytest.mark.parametrize(
    ("keyword", "advice"), [("gpus", "Did you mean gpu"), ("zone", "Did you mean zones"), ("image", "VmSettings")]
)
def test_an_unknown_keyword_is_corrected(keyword, advice):
    with pytest.raises(TypeError, match=advice):
        gpuhound.launch(gpuhound.Session(demo=True), "vm", **{keyword: "x"})


def test_the_flags_of_a_users_command_stay_flags():
    with pytest.raises(gpuhound.InputError, match="--zone"):
        gpuhound.check_command(gpuhound.Session(demo=True), "gcloud compute instances create vm --zone")


def error_texts():
    for layer in ("api", "changes", "engine", "model"):
        for path in (SOURCE / layer).rglob("*.py"):
            for node in ast.walk(ast.parse(path.read_text("utf-8"))):
                if isinstance(node, ast.Call) and getattr(node.func, "id", "").endswith("Error"):
                    yield path.name, " ".join(map(ast.unparse, node.args))


def test_no_error_names_a_flag_or_an_unknown_keyword_in_python():
    keywords = {name for function in functions() for name in hints(function)}
    keywords |= {*hints(gpuhound.Wanted), *hints(gpuhound.VmSettings), *hints(gpuhound.Action.apply)}
    for file, text in error_texts():
        assert not re.search(r"--[a-z]", as_keywords(text)), f"{file}: mark the flags in {text}"
        for marked in re.findall(r"<--[^<>]*>", text):
            assert set(re.findall(r"(\w+)=", as_keywords(marked))) <= keywords, f"{file}: {marked}"
