"""Reading only the paragraphs around an edit gives the answer that reading the whole file does."""

import random

import pytest

from gitsem.symbols import changed_part, languages, reader

# One paragraph, with N for its number, and lines that an edit may put anywhere.
SOURCES = {
    "a.py": (
        "class ApiN(Base):\n    def get(self, key):\n        self.lastN = key\n        return 1\n\n"
        'TEXTN = """\n\ndef quoted(a): ...\n\n"""',
        ["        self.more = 2", '"""', "class Other:", "import os", "        work()", "# note"],
    ),
    "a.c": (
        "/* N */\nint getN(int key)\n{\n\tint last = key;\n\n#ifdef X\n\tint x;\n#endif\n"
        "\treturn 1;\n}\n\nint countN = 1;\n\n"
        "int putN(int key)\n{\n\tint last = key;\n\twork(key);\n\treturn last;\n}",
        ["/*", "}", "{", "\twork();", '#include "b.h"', "// note", "\n/*\n"],
    ),
    "a.go": (
        "func GetN(key int) int {\n\tlast := key\n\treturn last\n}\n\nconst MostN = 1",
        ["package other", "}", "\twork()", "/*", "// note"],
    ),
}


@pytest.mark.parametrize("path", SOURCES)
def test_a_part_never_hides_a_change_to_a_name(path):
    paragraph, extras = SOURCES[path]
    language, chance = languages.of(path), random.Random(1)
    old = "".join(paragraph.replace("N", str(n)) + "\n\n" for n in range(8))
    whole = reader.read_links(language, old.encode(), with_uses=False)
    proofs = 0
    for _ in range(150):
        lines = old.split("\n")
        at = chance.randrange(len(lines))
        edits = [[], [lines[at].replace("key", "key, b")], [chance.choice(extras), lines[at]]]
        lines[at : at + 1] = chance.choice(edits)
        new = "\n".join(lines).encode()
        if changed_part.offers_the_same(language, old.encode(), new, whole=whole):
            proofs += new != old.encode()
            links = reader.read_links(language, new, with_uses=False)
            assert links is None or (links.terms(), links.package) == (whole.terms(), whole.package)
    assert proofs >= 10


def test_a_part_that_begins_inside_a_string_proves_nothing():
    python = languages.of("a.py")
    part = b'x\n"""\ndef get(key): ...\nB = """\ny\n\n'  # by itself, `get` is the string
    old = b'A = """\n\n' + part + b'"""\n\n' + b"other = 1\n\n" * 30
    whole = reader.read_links(python, old, with_uses=False)
    assert not changed_part.offers_the_same(python, old, old.replace(b"key", b"a, b"), whole=whole)


@pytest.mark.parametrize("instead", [b"// #endif", b"/*\n#endif\n*/", b"#endif\n#endif"])
def test_an_edit_to_a_conditional_of_the_preprocessor_has_the_whole_file_read(instead):
    c = languages.of("a.c")
    functions = b"".join(b"int f%d(void) { return 0; }\n\n" % number for number in range(20))
    old = b"#ifndef A\n\n" + functions + b"#endif\n"
    whole = reader.read_links(c, old, with_uses=False)
    assert changed_part.offers_the_same(c, old, old.replace(b"0; }", b"1; }", 1), whole=whole)
    assert not changed_part.offers_the_same(c, old, old.replace(b"#endif", instead), whole=whole)
