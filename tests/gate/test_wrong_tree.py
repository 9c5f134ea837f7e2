"""No install of a checkout lets the gate pass on that checkout. The layouts are the installers'."""

import json
import sys
import sysconfig
from pathlib import Path

import pytest

META_FINDER = """
import importlib.machinery, importlib.util, os, sys
class Finder:
    @classmethod
    def find_spec(cls, name, path=None, target=None):
        if name == "pkg" and os.path.exists({folder!r} + "/__init__.py"):
            return importlib.util.spec_from_file_location(name, {folder!r} + "/__init__.py")
        if name.startswith("pkg."):
            return importlib.machinery.PathFinder.find_spec(name, [{folder!r}])
sys.meta_path.append(Finder)
"""
PATH_HOOK = """
class Namespaces:
    @classmethod
    def hook(cls, entry):
        if entry != "__editable__.pkg.__path_hook__":
            raise ImportError
        return cls
    @classmethod
    def find_spec(cls, name, target=None):
        if name == "pkg":
            spec = importlib.machinery.ModuleSpec(name, None, is_package=True)
            spec.submodule_search_locations = [{folder!r}, "__editable__.pkg.__path_hook__"]
            return spec
sys.path_hooks.append(Namespaces.hook)
sys.path.append("__editable__.pkg.__path_hook__")
"""
CHECK = "import pkg.core; assert pkg.core.x == 1"


class Project:
    """A package on main, and an environment in the main checkout."""

    def __init__(self, team, folder="src/pkg", namespace=False):
        self.team, self.folder, self.root = team, folder, team.main.path
        self.sources = {"core.py": "x = 1\n"} | ({} if namespace else {"__init__.py": ""})
        team.main.write({f"{folder}/{name}": code for name, code in self.sources.items()})
        team.main.write({".gitignore": ".venv\nbuild\n*.pyc\n"})
        team.main.write({"pyproject.toml": "[project]\nname = 'Pkg'\n"})
        team.main.succeed(sys.executable, "-m", "venv", "--without-pip", ".venv")
        [self.site] = (self.root / ".venv").glob("lib/*/site-packages")
        self.python = self.root / ".venv/bin/python"
        self.branches = 0

    def put(self, files):
        self.team.main.within(self.site).write(files)

    def finder(self, code=META_FINDER):
        code = code.format(folder=str(self.root / self.folder))
        self.put({"finder.py": code, "editable.pth": "import finder"})

    def path_hook(self):
        self.finder(META_FINDER + PATH_HOOK)

    def link_tree(self):
        tree = self.root / "build/__editable__.pkg-1-py3-none-any"
        (tree / "pkg").mkdir(parents=True)
        for name in self.sources:
            (tree / "pkg" / name).symlink_to(self.root / self.folder / name)
        self.put({"editable.pth": str(tree)})

    def link(self):
        (self.site / "pkg").symlink_to(self.root / self.folder)

    def imported_at_start(self):
        self.put({"editable.pth": f"{(self.root / self.folder).parent}\nimport pkg.core"})

    def copy(self, origin=None, kind="dir_info", name="pkg", files=None):
        files = files or {f"pkg/{name}": code for name, code in self.sources.items()}
        url = {"url": (origin or self.root).as_uri(), kind: {}}
        info = {
            "METADATA": f"Name: {name}\nVersion: 1\n",
            "RECORD": "".join(f"{file},,\n" for file in files),
            "direct_url.json": json.dumps(url),
        }
        self.put(files | {f"{name}-1.dist-info/{file}": text for file, text in info.items()})

    def wheel(self):
        self.copy(self.root / "dist/pkg-1-py3-none-any.whl", "archive_info")

    def gate(self, code=CHECK, **more):
        self.team.configure(gate={"run": f"cd / && {self.python} -c '{code}'", **more})

    def try_land(self, files):
        self.branches += 1
        agent = self.team.agent(f"a{self.branches}")
        agent.commit({f"{self.folder}/{name}": code for name, code in files.items()})
        return agent.try_land()

    def doctor(self):
        return self.team.main.run("git", "sem", "doctor").out


@pytest.mark.parametrize(
    ("install", "folder", "namespace"),
    [
        ("path_hook", "pkg", True),
        ("link_tree", "src/pkg", False),
        ("link_tree", "src/pkg", True),
        ("link", "src/pkg", False),
        ("imported_at_start", "src/pkg", False),
        ("copy", "src/pkg", False),
        ("copy", "src/pkg", True),
        ("copy", "pkg", False),
        ("wheel", "python/pkg", False),
    ],
)
@pytest.mark.thorough_after(3)
def test_the_gate_imports_the_candidate_however_a_checkout_is_installed(
    team, install, folder, namespace
):
    project = Project(team, folder, namespace)
    getattr(project, install)()
    project.gate()
    assert "AssertionError" in project.try_land({"core.py": "x = 22\n"}).message
    assert project.try_land({"core.py": None}).reason == "gate"
    assert project.try_land({"core.py": "from pkg.new import x\n", "new.py": "x = 1\n"}).ok


def test_a_namespace_that_the_candidate_makes_a_package_has_its_init_run(team):
    project = Project(team, "pkg", namespace=True)
    project.path_hook()
    project.gate()
    assert "ZeroDivisionError" in project.try_land({"__init__.py": "1 / 0\n"}).message


def test_a_module_that_is_run_by_name_is_the_candidates(team):
    project = Project(team)
    project.put({"early.pth": "import importlib.util"})
    project.copy(files={"app.py": ""})
    team.configure(gate={"run": f"{project.python} -m app"})
    ann = team.agent("ann")
    ann.commit({"src/app.py": "1 / 0\n"})
    assert "ZeroDivisionError" in ann.try_land().message


def test_a_checkout_put_on_the_path_later_gives_way_to_the_candidate(team):
    project = Project(team)
    project.gate(f'import sys; sys.path.insert(0, "{project.root}/src"); {CHECK}')
    assert "AssertionError" in project.try_land({"core.py": "x = 22\n"}).message


def test_a_checkouts_file_cannot_be_imported_by_its_path(team):
    project = Project(team)
    spec = f'u.spec_from_file_location("core", "{project.root}/src/pkg/core.py")'
    project.gate(f"import importlib.util as u; u.module_from_spec({spec})")
    assert "core.py is in a checkout" in project.try_land({"core.py": "x = 22\n"}).message


@pytest.mark.parametrize(
    ("folder", "module"), [("named/otherwise", "pkg"), ("src/pkg", "pkg.generated")]
)
def test_a_copy_without_a_source_fails_with_the_cause_and_the_fix(team, folder, module):
    project = Project(team, folder)
    project.sources["generated.py"] = ""
    project.copy()
    project.gate(f"import {module}")
    told = project.try_land({"core.py": "x = 22\n"}).message
    assert "gate.setup" in told and f"{module} is a copy installed from a checkout" in told


def test_a_copy_is_known_whatever_its_url_escapes(team):
    project = Project(team)
    team.main.git("worktree", "add", "-q", "--detach", odd := team.folder / 'é "100%"')
    project.copy(odd)
    project.gate()
    assert "AssertionError" in project.try_land({"core.py": "x = 22\n"}).message


def test_what_the_setup_installs_from_the_candidate_is_left_alone(team):
    project = Project(team)
    project.copy()
    url = """printf '{"url": "file://%s", "dir_info": {}}' "$PWD" """
    setup = f"{url} >{project.site}/pkg-1.dist-info/direct_url.json"
    project.gate(f'import pkg; assert "site-packages" in pkg.__file__; {CHECK}', setup=setup)
    assert project.try_land({"new.py": ""}).ok


def test_other_distributions_are_left_alone(team):
    project = Project(team, namespace=True)
    project.copy()
    project.copy(team.folder / "elsewhere", name="plugin", files={"pkg/plugin.py": ""})
    project.copy(project.root / "vendor/dep.whl", "archive_info", "dep", {"dep.py": ""})
    project.put({"bad-1.dist-info/direct_url.json": b'\xff{"url"', "sitecustomize.py": "x = 1"})
    # Debian's Python has a sitecustomize of its own, which hides the project's with or without us.
    is_hidden = Path(sysconfig.get_path("stdlib"), "sitecustomize.py").exists()
    customized = "" if is_hidden else "from sitecustomize import x; "
    project.gate(f"import dep, pkg.plugin; {customized}{CHECK}")
    assert project.try_land({"new.py": ""}).ok
    assert "site-packages" not in project.doctor()


def test_doctor_reports_the_copies_that_cannot_be_turned(team):
    project = Project(team)
    project.gate()
    project.copy(files={"pkg/core.py": "", "pkg/fast.so": "", "../../../bin/tool": ""})
    assert "has fast.so, tool from a checkout" in project.doctor()
    project.copy(team.folder / "a worktree that is gone")
    assert "installed from none of the checkouts" in project.doctor()
    team.main.write({"pyproject.toml": "\ufeff[project]\nname = 'Pkg'\n"})
    assert "installed from none of the checkouts" in project.doctor()
    project.gate(setup="uv sync")
    assert "site-packages" not in project.doctor()
