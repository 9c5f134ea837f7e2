"""Outlines, what a change touches, and scopes with symbols. All in process."""

import pytest

from gitsem.claims.scopes import Scope
from gitsem.guard import edits
from gitsem.guard.paths import WorktreePaths
from gitsem.guard.payloads import Call
from gitsem.symbols import languages
from gitsem.symbols.cache import SymbolCache

CACHE = SymbolCache(None)
SCRIPT = "export class Api {\n get() { const x = 1; return x }\n}\nexport const f = () => 2\n"
SAMPLES = {
    "a.py": "class Api:\n    @cache\n    def get(self):\n        x = 1\n\ndef f(): ...\n",
    "a.js": SCRIPT,
    "a.ts": SCRIPT.replace("get()", "get(): number"),
    "a.tsx": SCRIPT.replace("2", "<b />"),
    "a.go": "package a\ntype Api struct{}\nfunc (a *Api) get() { var x = 1 }\nfunc f() {}\n",
    "a.rs": "struct Api;\nimpl<T> Api<T> {\n fn get(&self) { let x = 1; }\n}\nfn f() {}\n",
    "A.java": "class Api {\n int get() { int x = 1; }\n}\ninterface f {}\n",
    "a.c": "struct Api {\n int get : 1;\n};\nchar *f(void) { int x; }\n",
    "a.cpp": "class Api { int get(); };\nint Api::get() { int x = 1; }\nnamespace n {void f(){}}",
    "a.rb": "class Api\n  def get\n    x = 1\n  end\nend\ndef f; end\n",
    "A.cs": "namespace N;\nclass Api {\n int get() { var x = 1; }\n}\nenum f {}\n",
}
API = """import os

class Api:
    '''Talks.'''

    # Reads.
    def get(self):
        return 1

    def put(self):
        return 2

LIMIT = 3
"""


def touched(path, old, new):
    return CACHE.touched(path, old.encode(), new.encode())


def test_every_language_has_a_sample():
    assert {languages.of(path) for path in SAMPLES} == set(languages.LANGUAGES)


@pytest.mark.parametrize("path", SAMPLES)
def test_an_edit_touches_its_method_whatever_the_line_endings(path):
    source = SAMPLES[path]
    windows = "\ufeff" + source.replace("\n", "\r\n")
    assert CACHE.outline(path, source.encode()).names == ["Api", "Api.get", "f"]
    assert touched(path, source, windows.replace("1", "7")) == ["Api.get"]


@pytest.mark.parametrize(
    ("old", "new", "names"),
    [
        ("# Reads.", "# Fetches.", ["Api.get"]),
        ("    def put", "    @slow\n    def put", ["Api.put"]),
        ("    def put", "    def post(self): ...\n\n    def put", ["Api.post"]),
        ("def put", "def send", ["Api.put", "Api.send"]),
        ("class Api", "class Web", ["Api", "Web"]),
        ("Talks", "Listens", ["Api."]),
        ("import os", "import re", [""]),
        ("LIMIT = 3", "LIMIT = 3  # seconds", ["LIMIT"]),
        ("return 2", "return (", None),
    ],
)
def test_what_an_edit_touches(old, new, names):
    assert touched("a.py", API, API.replace(old, new)) == names


@pytest.mark.parametrize(
    ("path", "source", "name"),
    [
        ("a.rs", "#[a(1)] // why\n\n#[b] #[c]\nfn f() {}\n", "f"),
        ("a.ts", "class A {\n  @a(1) // why\n\n  f() {}\n}\n", "A.f"),
        ("a.py", "@a(1)  # why\n\ndef f(): ...\n", "f"),
        ("a.py", "f += [1]\n", "f"),
        ("a.py", "f, = [1]\n", "f"),
        ("a.js", "module.exports = {\n  g,\n  f() { return 1 },\n}\n", "f"),
        ("a.js", "module.exports = { f: { g: 1 } }\n", "f"),
        ("a.ts", "export default { f: () => 1, g() {} }\n", "f"),
        ("a.js", "(function () {\n  function f() { return 1 }\n})();\n", "f"),
        ("a.js", "const { f } = g(1)\n", "f"),
        ("a.js", "const f = { g: 1 }\n", "f"),
        ("a.js", "use({ g: 1 })\n", ""),
    ],
)
def test_symbols_as_people_write_them(path, source, name):
    assert touched(path, source, source.replace("1", "2")) == [name]


def test_what_cannot_be_outlined_says_why():
    assert "language" in CACHE.outline("a.txt", b"def f(): ...").fault
    assert "parse" in CACHE.outline("a.py", b"\0\xff(").fault
    assert "1 MiB" in CACHE.outline("a.py", b"\n" * (2 << 20)).fault


def test_an_outline_is_kept_by_blob_id_and_a_damaged_one_is_made_again(tmp_path):
    cache = SymbolCache(str(tmp_path))
    assert cache.outline("a.py", b"x = 1\n").names == ["x"]
    [kept] = tmp_path.glob("symbols/*/7d4290a117a4ddcc11daae7ea675841033830c8f.*")
    kept.write_bytes(b"")
    assert cache.outline("b.py", b"x = 1\n").names == ["x"] and kept.read_bytes()


@pytest.mark.parametrize(
    ("a", "b", "meet", "contains"),
    [
        ("a.py::Api", "a.py::Api.get", True, True),
        ("a.py::Api.get", "a.py::Api.get_all", False, False),
        ("a.py::Api.get", "a.py::api.get", False, False),
        ("a.py::Api.get", "a.py::Api.", False, False),
        ("a.py::Api", "a.py::", False, False),
        ("a.py::Api", "b.py::Api", False, False),
        ("a.py::Api", "A.py", True, False),
        ("a.py", "a.py::Api", True, True),
        ("*.rb", "a.rb::empty?", True, True),
        ("src/", "src/a.py::f", True, True),
    ],
)
def test_scopes_with_symbols(a, b, meet, contains):
    one, other = Scope.of_pattern(a), Scope(b)
    assert one.meets(other, True) == other.meets(one, True) == meet
    assert one.contains(other, True) == contains


PATCH = (
    "*** Begin Patch\n*** Update File: a.py\n@@ def put(self):\n-        return 2\n+        f()\n"
)


@pytest.mark.parametrize(
    ("tool", "given", "scope"),
    [
        ("Write", {"content": API.replace("2", "4")}, "a.py::Api.put"),
        ("SourceEdit", {"old_string": "return 2\n", "new_string": "pass\n"}, "a.py::Api.put"),
        ("MultiEdit", {"edits": [{"old_string": "3", "new_string": "4"}]}, "a.py::LIMIT"),
        ("edit", {"edits": [{"oldText": "return 1", "newText": "pass"}]}, "a.py::Api.get"),
        ("apply_patch", {"command": PATCH + "*** End Patch"}, "a.py::Api.put"),
        ("apply_patch", {"command": PATCH.replace("2", "9")}, "a.py"),
        ("apply_patch", {"command": "*** Begin Patch\n*** Delete File: a.py"}, "a.py"),
        ("SourceEdit", {"old_string": "absent", "new_string": ""}, "a.py"),
        ("SourceEdit", {"edits": [7]}, "a.py"),
    ],
)
def test_the_guard_reads_each_programs_edits(tmp_path, tool, given, scope):
    (tmp_path / "a.py").write_bytes(API.replace("\n", "\r\n").encode())
    call = Call("claude", {"cwd": str(tmp_path), "tool_name": tool, "tool_input": given})
    assert edits.scopes(WorktreePaths(str(tmp_path.resolve())), "a.py", call) == [Scope(scope)]
