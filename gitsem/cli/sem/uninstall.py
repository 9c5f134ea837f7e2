"""git sem uninstall"""

import os
from argparse import Namespace
from contextlib import ExitStack

from gitsem import config, identity, text
from gitsem.app.reply import Reply, say
from gitsem.cli.parser import Parser
from gitsem.cli.sem import install
from gitsem.errors import Hint, Refusal, UsageError
from gitsem.git.repo import Repo
from gitsem.git.worktrees import Worktree
from gitsem.store.session import current_folder


def add_options(p: Parser) -> None:
    p.add_argument(
        "program",
        choices=[*install.CHOICES, "all"],
        type=str.lower,
        help="all: the git hooks, agents' settings, the protocol and the scratch worktrees",
    )
    p.add_argument(
        "--purge",
        action="store_true",
        help="with all: also delete this clone's state, notes and settings; people only",
    )


def run(args: Namespace) -> Reply:
    if args.program == "all":
        return _everything(Repo(current_folder.get()), purge=args.purge)
    if args.purge:
        raise UsageError("--purge goes with all: git sem uninstall all --purge")
    return install.apply(args.program, options=None)


def _everything(repo: Repo, *, purge: bool) -> Reply:
    from gitsem.app import removing_gitsem

    doomed = removing_gitsem.belongings(repo).in_words() if purge else []
    if purge:
        say(["--purge deletes, for good:", *(f"  {line}" for line in doomed)] if doomed else [])
        if not identity.person_confirms("Delete all of that?"):
            hint = Hint("to remove only the hooks and the wiring:", "git sem uninstall all")
            raise Refusal(
                "only a person purges; nothing was removed", [hint], reason="not-a-person"
            )
    checkout = _checkout(repo)
    with ExitStack() as held:
        removing_gitsem.hold_the_queue(repo, held)
        done, files = removing_gitsem.take_out(repo, checkout)
        if purge:
            removing_gitsem.purge(repo)
    done += [f"deleted {line}" for line in doomed]
    kept = removing_gitsem.saved_work(repo) if purge else []
    steps = [f"commit {text.listed(files, 10)}"] if files else []
    if purge and checkout and os.path.exists(os.path.join(checkout.path, config.FILE)):
        steps.append(f"delete {config.FILE}, if no other clone uses it")
    lines = done + [f"kept the saved work in {text.shown(ref)}" for ref in kept]
    if steps:
        lines += ["left for you to do:", *(f"  - {step}" for step in steps)]
    return Reply({"done": done, "files": files, "kept": kept, "steps": steps}, lines)


def _checkout(repo: Repo) -> Worktree | None:
    """The one whose files are edited: the main one, or the target's. Never a task's."""
    candidates = [repo.worktrees[0]]
    if repo.worktrees[0].bare:
        candidates = repo.checkouts(repo.target_if_any.branch) if repo.target_if_any else []
    return next((worktree for worktree in candidates if worktree.present()), None)
