import os

from gitsem.git import log
from gitsem.git.run import Git


def test_only_files_that_gain_lines_and_nothing_else_count_as_added_to(team):
    main = team.main
    start = main.commit(dict.fromkeys(("grows", "edited", "mode", "a\tb"), "1\n") | {"bin": "\0"})
    os.chmod(main.path / "mode", 0o755)
    longer = dict.fromkeys(("grows", "mode", "a\tb", "new"), "1\n2\n")
    grown = main.commit(longer | {"edited": "2\n3\n", "bin": "\0\0"})
    renamed = main.commit({"new": None, "renamed": "1\n", "grows": "0\n1\n2\n"})
    pairs = [(start, grown), (grown, grown), (grown, renamed)]
    assert log.only_added_to(Git(str(main.path)), pairs) == [
        ["a\tb", "grows", "new"],
        [],
        ["grows"],
    ]
