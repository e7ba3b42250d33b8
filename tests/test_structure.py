"""The import rules of the packages, and the links and names in the docs."""

import ast
import importlib
import inspect
import pkgutil
import re
from pathlib import Path

import pytest

from tests.verify.claims.test_builtin import EXPECTED

ROOT = Path(__file__).parents[1]
OWN = ("verify", "symbolic", "numeric", "reports", "tests", "benchmarks", "audit")
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
# What each part may import of the project; the longest matching prefix decides.
ALLOWED = {
    "verify": ("verify", "symbolic", "numeric", "reports"),
    "numeric": ("numeric", "symbolic.model"),
    "numeric.analytic": ("numeric.analytic", "numeric.parallel", "symbolic.model"),
    "symbolic": ("symbolic",),
    "symbolic.model": ("symbolic.model",),
    "reports": ("reports",),
}


def within(name, prefix):
    return f"{name}.".startswith(f"{prefix}.")


def imports_of(path):
    package = ".".join(path.relative_to(ROOT).parent.parts)
    for node in ast.walk(ast.parse(path.read_bytes())):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            module = importlib.util.resolve_name("." * node.level + (node.module or ""), package)
            yield from (f"{module}.{alias.name}" for alias in node.names)


def own_imports(folder):
    paths = (ROOT / folder.replace(".", "/")).rglob("*.py*")
    found = {(path, name) for path in paths if path.suffix in (".py", ".pyi") for name in imports_of(path)}
    return {(path, name) for path, name in found if name.split(".")[0] in OWN}


@pytest.mark.parametrize("part", ALLOWED)
def test_a_package_imports_only_what_it_may(part):
    found = own_imports(part)
    assert found
    assert not {(path, name) for path, name in found if not any(within(name, prefix) for prefix in ALLOWED[part])}


def test_the_simulation_takes_only_the_target_from_the_numeric_route():
    taken = {name for _, name in own_imports("numeric.simulation") if within(name, "numeric.analytic")}
    assert {name.rpartition(".")[2] for name in taken} <= {"target_map", "TargetMap"}


@pytest.mark.parametrize("name", OWN[:4])
def test_no_submodule_has_the_name_of_a_public_function(name):
    package = importlib.import_module(name)
    submodules = {found.name for found in pkgutil.iter_modules(package.__path__)}
    assert not submodules & set(package.__all__)


@pytest.mark.parametrize("name", OWN[:3])
def test_the_interface_page_lists_every_public_function(name):
    package, page = importlib.import_module(name), (ROOT / "docs" / "interface.md").read_text(encoding="utf-8")
    listed = set(re.findall(rf"`{name}\.(\w+)", page))
    assert {public for public in package.__all__ if inspect.isfunction(getattr(package, public))} <= listed
    assert listed <= set(package.__all__)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    links = re.findall(r"\]\((?!https?:)([^)#\s]+\.\w+|[./][^)#\s]+)(?:#[^)]*)?\)", page.read_text(encoding="utf-8"))
    assert [link for link in links if not (page.parent / link).exists()] == []


def test_the_readme_lists_every_page():
    readme = PAGES[0].read_text(encoding="utf-8")
    assert [page.name for page in PAGES[1:] if f"(docs/{page.name})" not in readme] == []


def test_the_findings_page_has_every_refuted_statement_with_its_verdict():
    page = (ROOT / "docs" / "findings.md").read_text(encoding="utf-8")
    rows = dict(re.findall(r"^\| `([^`]+)` \|.*\| (\w+) \|$", page, flags=re.MULTILINE))
    assert rows == {name: EXPECTED[name][1] or EXPECTED[name][0] for name in rows}
    assert {name for name, verdicts in EXPECTED.items() if verdicts[0] == "refuted"} - {"convexity"} <= set(rows)
