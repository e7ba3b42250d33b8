"""The layers and the vocabulary of the source, and the links and names in the docs."""

import ast
import importlib
import inspect
import pkgutil
import re
from collections import Counter, defaultdict
from functools import cache
from graphlib import TopologicalSorter
from pathlib import Path

import pytest

from tests.verify.claims.test_builtin import EXPECTED

ROOT = Path(__file__).parents[1]
OWN = ("verify", "symbolic", "numeric", "reports", "tests", "benchmarks", "audit")
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
SOURCES = sorted(path for name in OWN[:4] for path in (ROOT / name).rglob("*.py*") if path.suffix in (".py", ".pyi"))
ROUTES = ("symbolic", "numeric")
LANGUAGE = ("verify.checker.language", "symbolic.model")
# What each part may import of the project. A file obeys the rule of every part that it lies in.
ALLOWED = {
    "verify": ("verify", *ROUTES, "reports"),
    "verify.checker": ("verify.checker", *ROUTES, "reports.Text"),
    "verify.checker.language": ("verify.checker.language", "symbolic", "reports.Text"),
    "verify.checker.evaluation": (*LANGUAGE, "verify.checker.evaluation", "verify.checker.disagreement", *ROUTES),
    "verify.checker.proving": (*LANGUAGE, "verify.checker.proving", "symbolic"),
    "verify.checker.proving.kernel": (
        *LANGUAGE,
        "verify.checker.proving.kernel",
        "symbolic.algebra.normal_form",
        "symbolic.algebra.averaging",
        "symbolic.derivations.any_size",
    ),
    "verify.claims": ("verify.claims", "verify.checker", "verify.Claim", "verify.Context", *ROUTES, "reports"),
    "verify.agreement": ("verify.agreement", *ROUTES, "reports"),
    "verify.warmup": ("verify.warmup", "verify.checker", "verify.claims", "verify.agreement", *ROUTES, "reports"),
    "verify.analysis": ("verify.analysis", "verify.agreement", "verify.claims.conditions", *ROUTES, "reports"),
    "verify.experiments": (
        "verify.experiments",
        "verify.agreement",
        "verify.claims",
        "verify.writeup.checking",
        "verify.writeup.claim_section",
        "verify.writeup.claim_section",
        *ROUTES,
        "reports",
    ),
    "numeric": ("numeric", "symbolic.model"),
    "numeric.analytic": ("numeric.analytic", "numeric.parallel", "symbolic.model"),
    "symbolic": ("symbolic",),
    "symbolic.model": ("symbolic.model",),
    "reports": ("reports",),
}
PRINTERS = tuple(f"verify.checker.language.{name}" for name in ("printing", "presentation"))
MOST_FILES = 20


def within(name, *prefixes):
    return any(f"{name}.".startswith(f"{prefix}.") for prefix in prefixes)


@cache
def module_of(path):
    return ".".join(path.relative_to(ROOT).with_suffix("").parts).removesuffix(".__init__")


MODULES = {module_of(path) for path in SOURCES}


@cache
def tree_of(path):
    return ast.parse(path.read_bytes())


def statements(node):
    for field in ("body", "orelse", "finalbody", "handlers", "cases"):
        for child in getattr(node, field, ()):
            yield child
            yield from statements(child)


@cache
def imports_of(path):
    """Return the project's names that a file imports, also inside functions and for type checking only."""
    package, names = ".".join(path.relative_to(ROOT).parent.parts), set()
    for node in statements(tree_of(path)):
        if isinstance(node, ast.Import):
            names |= {alias.name for alias in node.names}
        elif isinstance(node, ast.ImportFrom):
            module = importlib.util.resolve_name("." * node.level + (node.module or ""), package)
            names |= {f"{module}.{alias.name}" for alias in node.names}
    return {name for name in names if within(name, *OWN)}


def own_imports(*parts):
    return {(module_of(path), name) for path in SOURCES if within(module_of(path), *parts) for name in imports_of(path)}


def public_classes():
    for path in SOURCES:
        for node in tree_of(path).body:
            if isinstance(node, ast.ClassDef) and not node.name.startswith("_"):
                yield module_of(path), node


@pytest.mark.parametrize("part", ALLOWED)
def test_a_part_imports_only_what_it_may(part):
    found = own_imports(part)
    assert found
    assert sorted(pair for pair in found if not within(pair[1], *ALLOWED[part])) == []


def test_the_kernel_imports_no_printer_and_no_solver():
    assert all(printer in MODULES for printer in PRINTERS)
    assert [pair for pair in own_imports("verify.checker.proving.kernel") if within(pair[1], *PRINTERS)] == []
    for path in (ROOT / "verify/checker/proving/kernel").glob("*.py"):
        assert not re.search(r"^\s*(from|import) (scipy|highspy|numpy|mpmath)", path.read_text("utf-8"), re.MULTILINE)


def test_the_simulation_takes_only_the_target_from_the_numeric_route():
    taken = {
        name for _, name in own_imports("numeric.simulation") if within(name, "numeric.analytic", "numeric.batched")
    }
    assert {name.rpartition(".")[2] for name in taken} <= {"target_map", "TargetMap"}


def test_no_library_imports_a_chapter_or_a_command():
    chapters = ("verify.writeup", "verify.experiments", "verify.cli")
    users = {module for module, name in own_imports("verify") if within(name, *chapters)}
    assert [module for module in users if not within(module, *chapters, "verify.__main__") and module != "verify"] == []


def test_there_is_no_circle_of_imports():
    needs = defaultdict(set)
    for module, name in own_imports(*OWN[:4]):
        needs[module].add(name if name in MODULES else name.rpartition(".")[0])
    # A circle raises CycleError, which lists its modules.
    assert len(list(TopologicalSorter(needs).static_order())) >= len(needs) > 100


def test_verify_has_no_loose_module():
    assert {path.stem for path in SOURCES if path.parent == ROOT / "verify"} == {"__init__", "__main__"}


def test_no_folder_is_crowded():
    counts = Counter(path.parent for path in SOURCES if not within(module_of(path), "verify.claims"))
    assert {folder: count for folder, count in counts.items() if count > MOST_FILES} == {}


def test_a_type_name_has_one_meaning():
    homes = defaultdict(list)
    for module, node in public_classes():
        homes[node.name].append(module)
    assert {name: modules for name, modules in homes.items() if len(modules) > 1} == {}


def test_every_public_class_says_what_it_is():
    assert [f"{module}.{node.name}" for module, node in public_classes() if not ast.get_docstring(node)] == []


@pytest.mark.parametrize("name", OWN[:4])
def test_no_submodule_has_the_name_of_a_public_function(name):
    package = importlib.import_module(name)
    submodules = {found.name for found in pkgutil.iter_modules(package.__path__)}
    assert not submodules & set(package.__all__)


@pytest.mark.parametrize("name", OWN[:3])
def test_the_interface_page_lists_every_public_function(name):
    package, page = importlib.import_module(name), (ROOT / "docs" / "interface.md").read_text(encoding="utf-8")
    listed = set(re.findall(rf"`{name}\.(\w+)\b(?!\.)", page))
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
