"""The agent programs that gitsem can be installed into.

To add one, write a module like gemini.py, list it here, and give it a row in `PROGRAMS` of
guard/dialects.py, which says how its hooks talk. For its commits to count as an agent's, add a
variable that it sets in its shell to history/authorship.py.
"""

from gitsem.install.agents import claude, codex, copilot, cursor, gemini, opencode, pi
from gitsem.install.agents.model import Program

# By the name of the program's executable.
PROGRAMS: dict[str, Program] = {
    "claude": claude.PROGRAM,
    "codex": codex.PROGRAM,
    "pi": pi.PROGRAM,
    "gemini": gemini.PROGRAM,
    "cursor": cursor.PROGRAM,
    "copilot": copilot.PROGRAM,
    "opencode": opencode.PROGRAM,
}
