"""What the git hooks add to a commit, and how much they say: python bench/hooks.py [ROW...]

small  Six agents with plans work in the same two files of a 5,000-file repository. A commit with
       the hooks takes turns with one without, here and in a twin with 1,000 landings behind it.
large  A commit rewrites a file of 200,000 lines, which another agent has also rewritten.
"""

import itertools
import os
import sys
import time

from measure import file_name, in_ms, medians, parser, sandbox, within

AGENTS, LANDINGS = 6, 1000
SHARED = [200, 201]  # the numbers of the files
LARGE_LINES, MOST_SECONDS = 200_000, 0.5
_OFF = [f"hook.{hook}.enabled=false" for hook in ("pre-commit", "commit-msg", "post-commit")]
NO_HOOKS = [word for x in (f"core.hooksPath={os.devnull}", *_OFF) for word in ("-c", x)]


def project(box, name, landings):
    repository = box.repository(name, 5000)
    box.git(repository, "sem", "init", "--gate", "true")
    box.git(repository, "add", "-A")
    box.git(repository, "commit", "-qm", "Set up")
    for first in range(0, landings, 100):
        numbers = range(first, first + 100)
        stream = "".join(
            f"commit refs/heads/past/{n}\ncommitter P <p@example.invalid> now\ndata 5\nWork\n"
            f"from refs/heads/main\nM 100644 inline {file_name(1000 + n)}\ndata 8\nv = {n:03}\n\n"
            for n in numbers
        )
        box.git(repository, "fast-import", "--quiet", "--date-format=now", stdin=stream.encode())
        branches = [f"past/{n}" for n in numbers]
        box.git(repository, "land", *branches)
        box.git(repository, "branch", "-qD", *branches)
    return repository


class Agent:
    """Counts every byte that git and gitsem show it."""

    def __init__(self, box, repository, number):
        self.box, self.number, self.shown, self.edits = box, number, 0, itertools.count()
        self.path = box.worktree(repository, f"agent{number}")
        test = self.path / "tests" / "acceptance" / f"agent{number}.sh"
        test.parent.mkdir(parents=True)
        test.write_text("true\n")
        box.git(self.path, "add", "-A")
        goal = f"add feature number {number} to the two shared modules, behind a setting"
        self.git("plan", "-m", goal, "--touches", *map(box.file, SHARED))

    def git(self, *args):
        done = self.box.run(self.path, "git", *args)
        self.shown += len(done.stdout + done.stderr)

    def commit(self, *options):
        edit = next(self.edits)
        for file in SHARED:
            self.box.edit(self.path, file, self.number * 10, f"feature {self.number} step {edit}")
        why = f"Why: step {edit} of feature {self.number} needs its own setting in both modules"
        self.git(*options, "commit", "-qam", f"Take step {edit}", "-m", why)


def small(box):
    teams = {}
    for name, landings in (("new", 0), ("old", LANDINGS)):
        repository = project(box, name, landings)
        teams[name] = [Agent(box, repository, n) for n in range(AGENTS)]
        box.let_age(*(agent.path for agent in teams[name]))
        for agent in teams[name] * 5:
            agent.commit()
    subjects = {"start-up": box.start_up}
    for name, (agent, *_) in teams.items():
        subjects[f"{name} plain"] = lambda agent=agent: agent.commit(*NO_HOOKS)
        subjects[name] = agent.commit
    taken = medians(subjects, rounds=25)

    for agent in teams["new"]:
        others = [f"agent{other.number}" for other in teams["new"] if other is not agent]
        agent.git("plan", "--agree", *others, "-m", "I only change my own line, and keep yours")
    for agent in teams["new"]:
        agent.git("rebase", "-q", "main")
        agent.git("land")
    shown = max(agent.shown for agent in teams["new"])
    print(f"the most that an agent was shown, from plan to landing: {shown} bytes (limit 4096)")

    added = (taken["new"] - taken["new plain"]) / taken["start-up"]
    held = [
        within("the hooks in a commit", added, 4, in_ms(taken)),
        within(f"after {LANDINGS} landings", taken["old"] / taken["new"], 1.2, "the whole commit"),
    ]
    return all(held) and shown <= 4096


def large(box):
    """Each round starts from main, with a new file: an agent is told of a conflict only once."""
    repository = project(box, "large", 0)
    names = [f"tables/table{n}.py" for n in range(5)]

    def rewrite(worktree, name, words, *options):
        (worktree / name).write_text("".join(f"row_{n} = '{words}'\n" for n in range(LARGE_LINES)))
        box.git(worktree, *options, "commit", "-qam", f"Rewrite {name}")

    (repository / "tables").mkdir()
    for name in names:
        (repository / name).touch()
        box.git(repository, "add", name)
        rewrite(repository, name, name, *NO_HOOKS)
    mine, plain, peer = (box.folder / name for name in ("mine", "plain", "peer"))
    for worktree in (mine, plain, peer):
        box.git(repository, "worktree", "add", "-q", worktree)
    current = []

    def prepare():
        current[:] = [names.pop()]
        for worktree in (mine, plain, peer):
            box.git(worktree, "reset", "-q", "--hard", "main")
        box.let_age(mine, plain)
        rewrite(peer, current[0], "peer")
        time.sleep(8)  # for what the hooks have left to the background

    subjects = {
        "plain": lambda: rewrite(plain, current[0], "plain", *NO_HOOKS),
        "hooks": lambda: rewrite(mine, current[0], "mine"),
    }
    taken = medians(subjects, len(names), prepare)
    added = taken["hooks"] - taken["plain"]
    detail = f"they add {added:.2f} s, {taken['hooks'] / taken['plain']:.1f}x a plain commit"
    return within(f"a large file, in {MOST_SECONDS} s", added / MOST_SECONDS, 1, detail)


def main():
    rows = {"small": small, "large": large}
    arguments = parser(__doc__)
    arguments.add_argument("rows", nargs="*", metavar="ROW")
    options = arguments.parse_args()
    if unknown := set(options.rows) - rows.keys():
        arguments.error(f"there is no row {unknown.pop()}")
    with sandbox(options.clone) as box:
        held = [rows[name](box) for name in options.rows or rows]
    return not all(held)


if __name__ == "__main__":
    sys.exit(main())
