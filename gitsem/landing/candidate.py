"""Building the commit that the target would move to."""

from collections.abc import Sequence
from typing import NamedTuple

from gitsem import text
from gitsem.errors import Hint
from gitsem.git import diff
from gitsem.git.merge import merge
from gitsem.git.repo import Repo, Target
from gitsem.git.run import OWN_IDENTITY, Git, Oid
from gitsem.landing.entries import Entry, Problem
from gitsem.landing.scratch import Scratch
from gitsem.store import landings
from gitsem.store.landings import Landing

_REBASE = (
    "rebase -q --merge --no-update-refs --no-autosquash --no-autostash --no-fork-point "
    "--empty=drop --reapply-cherry-picks"
)


class Candidate(NamedTuple):
    entry: Entry
    base: Oid
    commit: Oid  # equal to `base` if there is nothing to land
    paths: Sequence[str]


def build(repo: Repo, scratch: Scratch, entry: Entry, onto: Target) -> Candidate | Problem:
    def candidate(commit: Oid) -> Candidate:
        return Candidate(entry, onto.tip, commit, diff.changed_paths(repo.git, onto.tip, commit))

    fork = repo.git.merge_base(onto.tip, entry.source)
    if fork is None:
        return Problem("conflict", [f"{entry.branch} shares no history with {onto.name}"])
    if fork in (onto.tip, entry.source):
        return candidate(entry.source if fork == onto.tip else onto.tip)

    since = landings.among(repo.git, f"{entry.source}..{onto.tip}")
    own = repo.git.text("rev-list", "--topo-order", "--parents", f"{onto.tip}..{entry.source}")
    commits = [line.split() for line in own.splitlines()]
    # Commits that have landed under new ids are still on a branch that was not brought up to date.
    sources = {landing.source for landing in since}
    done = next((at for at, ids in enumerate(commits) if ids[0] in sources), len(commits))
    linear = all(len(ids) == 2 for ids in commits[:done])
    landed = Oid(commits[done][0]) if done < len(commits) and linear else None
    if landed == entry.source:
        return candidate(onto.tip)

    scratch.check_out(onto.tip)
    git = with_identity(scratch.git)
    merged = merge(git, onto.tip, entry.source, landed)
    if linear:
        # A conflict may be no more than a patch that the target already has.
        options = [] if merged.clean else ["--no-reapply-cherry-picks"]
        replay = (*_REBASE.split(), *options, "--onto", onto.tip, landed or onto.tip, entry.source)
        if git.using(config=["rebase.rebaseMerges=false"]).succeeds(*replay):
            rebased = Oid(git.text("rev-parse", "HEAD"))
            if not merged.clean or git.tree(rebased) == merged.tree:
                return candidate(rebased)
    if not merged.clean:
        return _conflict(repo, onto, merged.paths, since, landed, linear)
    if merged.tree == git.tree(onto.tip):
        return candidate(onto.tip)
    message = f"Merge branch '{entry.branch}' into {onto.name}"
    return candidate(commit_as(repo, entry.source, merged.tree, [onto.tip, entry.source], message))


def with_identity(git: Git) -> Git:
    """The user commits; gitsem does where git has no identity."""
    return git if git.succeeds("var", "GIT_COMMITTER_IDENT") else git.using(OWN_IDENTITY)


def commit_as(repo: Repo, like: Oid, tree: Oid, parents: Sequence[Oid], message: str) -> Oid:
    """A commit by the author of `like`, signed if the user's commits are."""
    author = repo.git.text("rev-list", "-1", "--no-commit-header", "--format=%an%n%ae", like)
    name, _, email = author.partition("\n")
    git = with_identity(repo.git).using({"GIT_AUTHOR_NAME": name, "GIT_AUTHOR_EMAIL": email})
    options = [word for parent in parents for word in ("-p", parent)]
    options += ["-S"] if repo.enabled("commit.gpgsign") else []
    return Oid(git.text("commit-tree", tree, *options, "-m", message))


def _conflict(
    repo: Repo,
    onto: Target,
    paths: Sequence[str],
    since: Sequence[Landing],
    landed: Oid | None,
    linear: bool,
) -> Problem:
    lines = [f"it conflicts with {onto.name}" + (f" in {text.listed(paths, 10)}" if paths else "")]
    against: list[str] = []
    for landing in since[:200]:
        theirs = diff.changed_paths(repo.git, landing.base, landing.commit)
        if (shared := sorted(set(paths).intersection(theirs))) and len(against) < 5:
            against.append(landing.agent)
            what = f"{text.listed(shared)} from {landing.branch}"
            lines.append(f"  {landing.agent} landed {what}: {text.quoted(landing.intent)}")
    if not against and paths:
        log = ("--literal-pathspecs", "rev-list", "-1", "--no-commit-header", "--format=%h %an%n%s")
        who, _, subject = repo.git.text(*log, onto.tip, "--", *paths[:100]).partition("\n")
        lines += [f"  last changed by {text.clean(who)}: {text.quoted(subject)}"] if who else []
    how = ["rebase", *(["--onto", onto.name, landed] if landed else [onto.name])]
    command = text.command("git", *(how if linear else ["merge", "--no-edit", onto.name]))
    hint = Hint(
        "take in their work, and resolve the conflict so that both changes survive:", command
    )
    return Problem("conflict", lines, paths, [hint], against)
