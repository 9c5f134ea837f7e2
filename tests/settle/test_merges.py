"""The rules, applied to a merge that git has made."""

import pytest

from gitsem.config import Config
from gitsem.git import trees
from gitsem.git.merge import merge
from gitsem.git.repo import Repo
from gitsem.settle.merges import Rules


@pytest.mark.parametrize("who", [0, 1])
def test_a_settled_file_keeps_the_mode_that_one_side_gave_it(team, who):
    team.main.commit({"tool.py": "import a\n"})
    agents = team.agents("ann", "bo")
    (agents[who].path / "tool.py").chmod(0o755)
    for agent, module in zip(agents, "bc", strict=True):
        agent.commit({"tool.py": f"import a\nimport {module}\n"})
    git = Repo(str(team.main.path)).git
    merged = merge(git, git.resolve("agent/ann"), git.resolve("agent/bo"))
    assert merged.paths == ("tool.py",)

    settled = Rules(Config(land_settle=True)).apply(git, merged)
    entry = trees.files(git, settled.tree)["tool.py"]
    assert (entry.mode, git.blobs([entry.blob])) == ("100755", [b"import a\nimport b\nimport c\n"])
