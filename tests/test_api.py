import ast
import asyncio
import doctest
from pathlib import Path

import pytest

import gpuhound

SOURCE = Path(gpuhound.__file__).parent
MAY_IMPORT = {
    "model": set(),
    "engine": {"model"},
    "services": {"model", "engine"},
    "dialects": {"model", "services"},
    "cloud": {"model"},
    "render": {"model"},
    "changes": {"model", "cloud"},
    "api": {"model", "engine", "services", "dialects", "cloud", "changes"},
    "cli": {"model", "api", "render"},
}


def imported(folder):
    for path in folder.rglob("*.py"):
        for node in ast.walk(ast.parse(path.read_text("utf-8"))):
            if isinstance(node, ast.ImportFrom):
                yield node.module
            elif isinstance(node, ast.Import):
                yield from (alias.name for alias in node.names)


@pytest.mark.parametrize("layer", MAY_IMPORT)
def test_imports_run_one_way(layer):
    layers = {name.split(".")[1] for name in imported(SOURCE / layer) if name.startswith("gpuhound.")}
    assert layers <= MAY_IMPORT[layer] | {layer}


def test_the_stand_in_is_a_second_opinion():
    assert not any(name.startswith("gpuhound") for name in imported(Path(__file__).parents[1] / "fakecloud"))


def test_every_public_name_resolves():
    assert all(getattr(gpuhound, name) for name in dir(gpuhound))
    assert doctest.testmod(gpuhound) == (0, 2)


def test_it_works_inside_a_running_event_loop(session, project):
    async def cell():
        return gpuhound.find(session, "l4:2", regions="us-*", vms=2)

    project.set_quota("NVIDIA_L4_GPUS", 4, "us-east4")
    answer = asyncio.run(cell())
    assert (answer.verdict, answer.best.zone, answer.best.max_vms) == (gpuhound.Verdict.FITS, "us-east4-a", 2)


def test_it_prints_nothing_and_raises_its_own_errors(session, capsys):
    with pytest.raises(gpuhound.GpuhoundError, match="No GPU type matches") as raised:
        gpuhound.find(session, "z900")
    assert raised.value.remedy == "gpuhound types"
    with pytest.raises(TypeError, match="region"):
        gpuhound.find(session, "l4", region="us-east4")
    assert capsys.readouterr() == ("", "")
