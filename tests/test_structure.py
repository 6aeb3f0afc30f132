"""The rules of the package's structure that import-linter cannot express."""

import ast
from graphlib import TopologicalSorter
from pathlib import Path

import grimp
import pytest

import soulmem

ROOT = Path(soulmem.__file__).parent


def private(name):
    return name.startswith("_") and not name.endswith("__")


def foreign_private_names(sources):
    """Find the private names that one package's sources use without defining them."""
    defined, used = set(), []
    for path, source in sources.items():
        for node in ast.walk(ast.parse(source)):
            match node:
                case (
                    ast.FunctionDef(name=name)
                    | ast.AsyncFunctionDef(name=name)
                    | ast.ClassDef(name=name)
                    | ast.Name(id=name, ctx=ast.Store())
                    | ast.Attribute(ast.Name("self"), name, ast.Store())
                ):
                    defined.add(name)
                case ast.Attribute(ast.Name("os"), "_exit"):
                    pass  # It is public, despite its name.
                case ast.Attribute(attr=name):
                    used.append((path, node.lineno, name))
                case ast.ImportFrom(names=names):
                    used += [(path, node.lineno, alias.name) for alias in names]
    return [f"{path}:{n} {name}" for path, n, name in used if private(name) and name not in defined]


@pytest.mark.parametrize("package", sorted(p.parent.name for p in ROOT.glob("*/__init__.py")))
def test_no_package_reads_the_private_names_of_another(package):
    files = (ROOT / package).rglob("*.py")
    assert foreign_private_names({f.relative_to(ROOT): f.read_text("utf-8") for f in files}) == []


def test_the_check_finds_a_private_attribute_and_a_private_import():
    source = "from store import _connect\ndef _own(): ...\nlog._engine, here._own"
    assert foreign_private_names({"a.py": source}) == ["a.py:1 _connect", "a.py:3 _engine"]


def test_no_modules_import_each_other_in_a_circle():
    """Imports inside functions count. Above the core, so do those that are only for types."""
    at_run_time = grimp.build_graph("soulmem", exclude_type_checking_imports=True, cache_dir=None)
    with_types = grimp.build_graph("soulmem", cache_dir=None)
    imports = {}
    for module in with_types.modules:
        graph = at_run_time if module.startswith("soulmem.core") else with_types
        imports[module] = graph.find_modules_directly_imported_by(module)
    imports["soulmem.core.model"].discard("soulmem.models.names")  # It resolves a model's name.
    order = list(TopologicalSorter(imports).static_order())  # Raises CycleError with the circle.
    assert order.index("soulmem.cluster.client.remote") < order.index("soulmem.soul.blueprint")


def test_outside_the_store_only_the_workers_sql_uses_its_engine():
    files = (f for f in ROOT.rglob("*.py") if not f.is_relative_to(ROOT / "store"))
    users = [f.relative_to(ROOT).as_posix() for f in files if "engine_of" in f.read_text("utf-8")]
    assert users == ["cluster/fleet.py"]
