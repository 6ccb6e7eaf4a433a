"""No module imports itself by way of others, not even for annotations or inside a function."""

import ast
from graphlib import CycleError, TopologicalSorter
from importlib.util import resolve_name
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
PACKAGES = ["fakecloud", "src/gpuhound"]


def imports(package):
    """For each module under the folder, the others that it names. `from a import b` names a.b, if that is one."""
    paths = {
        ".".join(path.relative_to(package.parent).with_suffix("").parts).removesuffix(".__init__"): path
        for path in package.rglob("*.py")
    }

    def named(path):
        for node in ast.walk(ast.parse(path.read_bytes())):
            if isinstance(node, ast.Import):
                yield from (alias.name for alias in node.names)
            elif isinstance(node, ast.ImportFrom):
                folder = ".".join(path.parent.relative_to(package.parent).parts)
                source = resolve_name("." * node.level + (node.module or ""), folder)
                yield from (inner if (inner := f"{source}.{alias.name}") in paths else source for alias in node.names)

    return {module: set(named(path)) & paths.keys() for module, path in paths.items()}


def circle(package):
    try:
        TopologicalSorter(imports(package)).prepare()
    except CycleError as error:
        return error.args[1][::-1]
    return []


@pytest.mark.parametrize("package", PACKAGES)
def test_there_is_no_import_circle(package):
    assert any(imports(ROOT / package).values())
    assert circle(ROOT / package) == []


@pytest.mark.parametrize(
    "back",
    [
        "import toy.a",
        "from toy import a",
        "from .a import thing",
        "if TYPE_CHECKING:\n    from toy.a import Thing",
        "def later():\n    from . import a",
    ],
)
def test_a_circle_is_found_however_it_is_written(tmp_path, back):
    (package := tmp_path / "toy").mkdir()
    for name, text in {"__init__": "from toy import a", "a": "from toy import b", "b": back}.items():
        (package / f"{name}.py").write_text(text)
    assert set(circle(package)) == {"toy.a", "toy.b"}
