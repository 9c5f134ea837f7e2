"""Which clean merges are SEMANTIC, language by language. In process, on real git trees."""

import subprocess

import pytest

from gitsem.clash import search
from gitsem.git import diff
from gitsem.git.merge import merge
from gitsem.git.run import Git
from gitsem.symbols import clashes, edits
from gitsem.symbols.cache import SymbolCache
from gitsem.symbols.tree import Blobs, Tree

GAP = "\n" * 4
PYTHON = {
    "pkg/__init__.py": "from .api import fetch\n",
    "pkg/api.py": f"import os{GAP}def fetch(url): ...{GAP}class Api:\n"
    "    def __init__(self): ...\n    def get(self, key): ...\n"
    f"    def get_all(self): ...{GAP}#USE",
    "other.py": "def fetch(url): ...\n",
    "app.py": f"import pkg, other\nfrom pkg.api import Api, fetch as pull{GAP}#USE",
}
# The file with the definition comes first, and `USE` is where the call goes.
OTHERS = {
    "ts": (
        {
            "lib/a.ts": "export function fetchIt(a: number) {}",
            "lib/index.ts": "export * from './broken'\nexport * from './a.js'",
            "lib/broken.ts": "export (",
            "b.ts": "import * as lib from './lib'\nUSE",
        },
        *("lib.fetchIt(1)", ", b: number", ", b?: number"),
    ),
    "js": (
        {"a.js": "exports.fetchIt = (a) => {}", "b.js": "const {fetchIt} = require('./a')\nUSE"},
        *("fetchIt(1)", ", b", ", b = 1"),
    ),
    "go": (
        {
            "a/a.go": "package a\nfunc (t *T) fetchIt(a int) {}\ntype T struct{}\n",
            "go.mod": "module example.invalid/m\n",
            "b.go": 'package b\nimport "example.invalid/m/a"\nfunc g(t *a.T) {\nUSE\n}\n',
        },
        *("t.fetchIt(1)", ", b int", ", b ...int"),
    ),
    "rs": (
        {
            "src/a.rs": "impl T { pub fn fetchIt(a: u8) {} }\npub struct T;",
            "src/lib.rs": "mod a;\nmod b;",
            "src/b.rs": "use crate::{a::{self, T}};\nfn g() {\nUSE\n}",
        },
        *("a::T::fetchIt(1);", ", b: u8", None),
    ),
    "java": (
        {
            "p/A.java": "package p; public class A { void fetchIt(int a) {} }",
            "q/B.java": "package q; import p.A; class B extends A { void g() {\nUSE\n} }",
        },
        *("fetchIt(1);", ", int b", ", int... b"),
    ),
    "c": (
        {"a.h": "int fetchIt(int a);", "b.c": '#include "a.h"\nvoid g(void) {\nUSE\n}'},
        *("fetchIt(1);", ", int b", ", ..."),
    ),
    "cpp": (
        {
            "a.hpp": "namespace n { class A { int fetchIt(int a); }; }",
            "b.cpp": '#include "a.hpp"\nvoid g(n::A &x) {\nUSE\n}',
        },
        *("x.fetchIt(1);", ", int b", ", int b = 1"),
    ),
    "rb": (
        {
            "a.rb": "module M\n class A\n def fetchIt(a); end\n end\nend",
            "b.rb": "x = M::A.new\nUSE",
        },
        *("M::A.new.fetchIt(1)", ", b:", ", b: 1"),
    ),
    "cs": (
        {
            "A.cs": "namespace P; class A { static void fetchIt(int a) {} }",
            "B.cs": "using P; namespace Q; class B { void G() {\nUSE\n} }",
        },
        *("A.fetchIt(a: 1);", ", int b", ", int b = 1"),
    ),
}


@pytest.fixture(scope="module")
def found(tmp_path_factory):
    """Each side is {path: (old text, new text)}, or the whole content, or None to delete."""
    folder = str(tmp_path_factory.mktemp("clashes"))
    subprocess.run(["git", "init", "-q", "--bare", folder], check=True)
    git = Git(folder, {"GIT_DIR": folder})
    blobs = Blobs(git, SymbolCache(None))

    def commit(branch, base, changes):
        stream = (
            f"commit refs/heads/{branch}\ncommitter T <t> 0 +0000\ndata {len(branch)}\n{branch}"
        )
        stream += "\nfrom refs/heads/base\n" * bool(base) or "\n"
        for path, new in changes.items():
            new = base[path].replace(*new, 1) if isinstance(new, tuple) else new
            stream += f"M 100644 inline {path}\ndata {len(new)}\n{new}\n" if new else f"D {path}\n"
        return stream

    def run(base, ours, theirs):
        stream = commit("base", {}, base) + commit("a", base, ours) + commit("b", base, theirs)
        git.raw("fast-import", "--force", stdin=stream.encode())
        start, a, b = git.text("rev-parse", "base", "a", "b").split()
        merged = merge(git, a, b)
        assert merged.clean
        one, other = map(edits.of_all, diff.changes(git, [(start, a), (start, b)]))
        shaken = {(x.old_path, name) for x in one for name in edits.disturbed_names(blobs, x)}
        trees = Tree(blobs, b), Tree(blobs, merged.tree)
        sides = search.Edits(one), search.Edits(other)
        twins = search.find(blobs, *sides, trees[1], lambda reading, edit: reading(blobs, edit))
        broken = clashes.broken_uses(blobs, clashes.ChangingSide(one, shaken), other, *trees)
        every = [*broken, *twins]
        return [f"{x.kind} {x.symbol} {x.became}".strip() for x in every]

    return run


@pytest.mark.parametrize("language", OTHERS)
def test_a_new_call_meets_a_rename_and_a_new_parameter(found, language):
    files, call, required, optional = OTHERS[language]
    files = {
        path: text.replace("USE", "/**/" if language != "rb" else "#")
        for path, text in files.items()
    }
    source, *_, user = files
    use = {user: ("/**/" if language != "rb" else "#", call)}
    head, _, rest = files[source].partition("fetchIt")

    def with_parameter(added):
        return {source: f"{head}fetchIt{rest.replace(')', f'{added})', 1)}"}

    [renamed] = found(files, {source: ("fetchIt", "pullIt")}, use)
    assert renamed.startswith("renamed") and renamed.endswith("pullIt")
    [changed] = found(files, with_parameter(required), use)
    assert changed.startswith("parameters") and changed.endswith("fetchIt")
    assert not optional or found(files, with_parameter(optional), use) == []


GONE = {"pkg/api.py": ("def fetch(url): ...", "")}


@pytest.mark.parametrize(
    ("change", "use", "expected"),
    [
        (GONE, "pull(1)", ["removed fetch"]),
        (GONE | {"pkg/net.py": "def fetch(url): ..."}, "pkg.fetch(1)", ["moved fetch pkg/net.py"]),
        (GONE, "other.fetch(1)", []),
        (GONE, "def f(pull): pull(1)", []),
        (GONE, "'pull(1)' # pull(1)", []),
        ({"pkg/api.py": ("def fetch(url): ...", "from other import fetch")}, "pull(1)", []),
        ({"pkg/api.py": ("def fetch(url): ...", "from requests import fetch")}, "pull(1)", []),
        ({"pkg/api.py": ("(url)", "(link)")}, "pull(url=1)", ["parameters fetch"]),
        ({"pkg/api.py": ("(url)", "(link)")}, "pull(1)", []),
        ({"pkg/api.py": ("(url)", "(url, b)")}, "pull(*x)", []),
        ({"pkg/api.py": ("def fetch(url)", "@given\ndef fetch(url, b)")}, "pull(1)", []),
        ({"pkg/api.py": ("(self)", "(self, host)")}, "Api()", ["parameters Api.__init__"]),
        (
            {"pkg/api.py": ("get(", "read(")},
            "def f(a: Api): a.get(1)",
            ["renamed Api.get Api.read"],
        ),
        ({"pkg/api.py": ("get(", "read(")}, "def f(a): a.get(1)", []),
        (
            {"pkg/api.py": ("get_all", "rows")},
            "def f(a): a.get_all()",
            ["renamed Api.get_all Api.rows"],
        ),
        (
            {"pkg/api.py": ("key", "key, b")},
            "class B(Api):\n  def f(self): self.get(1)",
            ["parameters Api.get"],
        ),
        ({"other.py": None}, "other.fetch(1)", ["removed other", "removed fetch"]),
    ],
)
def test_python(found, change, use, expected):
    assert found(PYTHON, change, {"app.py": ("#USE", use)}) == expected


def test_an_import_that_one_side_drops_and_the_other_starts_to_use(found):
    use = {"pkg/api.py": ("#USE", "os.getcwd()")}
    assert found(PYTHON, {"pkg/api.py": ("import os", "")}, use) == ["removed os"]


def test_both_add_one_name(found):
    above, below = {"pkg/api.py": ("os", "os\ndef f(): 1")}, {"pkg/api.py": ("#USE", "def f(): 2")}
    assert found(PYTHON, above, below) == ["duplicate f"]
    assert found(PYTHON, above, above) == []
    go = {name: {f"{name}.go": "package p\nfunc F() {}\nfunc init() {}\n"} for name in "ab"}
    assert found(PYTHON, go["a"], go["b"]) == ["duplicate F"]
    java = {"A.java": f"class A {{\n//1{GAP}//2\n}}"}
    first = {"A.java": ("//1", "void f(int a) {}")}
    assert found(java, first, {"A.java": ("//2", "void f(int b) {}")}) == ["duplicate A.f"]
    assert found(java, first, {"A.java": ("//2", "void f(long a) {}")}) == []


JS = {
    "a.js": "module.exports = {\n  load(a) { return a },\n}",
    "b.js": "const a = require('./a')\n//",
}
JAVA = {
    "A.java": "class A {\n int x;\n int getX() { return x; }\n}",
    "B.java": "class B { void g(A a) {\n//\n} }",
}
POINT = {"p.py": "class P:\n  def __init__(self):\n    self.x = 1\n", "b.py": "import p\n#"}
HEADERS = {"inc/a.h": "int f(int a);", "b.c": '#include "a.h"\nvoid g(void) {\n//\n}'}


@pytest.mark.parametrize(
    ("files", "old", "new", "more", "use", "expected"),
    [
        (JS, "load(a)", "read(a)", {}, "a.load(1)", ["renamed load read"]),
        (JS, "(a) {", "(a, b) { b.c;", {}, "a.load(1)", ["parameters load"]),
        (JS, "(a) {", "(a, b) { b = b || {};", {}, "a.load(1)", []),
        (JS, "(a) {", "(a, b) { if (b) a++;", {}, "a.load(1)", []),
        (JS, "(a) {", "() { a = arguments[0];", {}, "a.load(1)", []),
        (JS, "load(a)", "...require('./c'), f()", {"c.js": "exports.load = a => 1"}, "a.load", []),
        (JS, "load(a) { return a },", "", {"c.py": "def load(a): 1"}, "a.load", ["removed load"]),
        (JAVA, "int getX() { return x; }", "", {}, "a.getX();", ["removed A.getX"]),
        (JAVA, "int x;\n int getX() { return x; }", "@Getter int x;", {}, "a.getX();", []),
        (POINT, "self.x = 1", "self.x, self.y = 1, 2", {}, "p.P().x", []),
        (HEADERS, "int f(int a);", "#include <c.h>", {"inc/c.h": "int f(int a);"}, "f(1);", []),
    ],
)
def test_code_as_people_write_it(found, files, old, new, more, use, expected):
    source, user = files
    mark = "#" if user.endswith(".py") else "//"
    assert found(files, {source: (old, new), **more}, {user: (mark, use)}) == expected


def test_names_that_may_be_defined_twice(found):
    above, below = {"pkg/api.py": ("os", "os\ndef _(): 1")}, {"pkg/api.py": ("#USE", "def _(): 2")}
    assert found(PYTHON, above, below) == []
    linux, windows, both = (
        {f"f{end}.go": "package p\nfunc F() {}\n"} for end in ("_linux", "_windows", "")
    )
    assert found(PYTHON, linux, windows) == []
    assert found(PYTHON, linux, both) == ["duplicate F"]
