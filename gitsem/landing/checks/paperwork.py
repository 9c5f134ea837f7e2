"""What an accord branch owes: signatures, a plan, reasons, a test and agreements."""

from collections.abc import Iterator, Sequence

from gitsem import text
from gitsem.accord import overrides, paperwork, signing, work
from gitsem.accord.changed_symbols import Lens, Step
from gitsem.accord.work import Work
from gitsem.claims.scopes import Scope
from gitsem.errors import Hint
from gitsem.git import naming
from gitsem.history import file_kinds
from gitsem.landing.build.combine import Candidate
from gitsem.landing.build.parts import Part
from gitsem.landing.queue import Problem
from gitsem.landing.target_view import Scene
from gitsem.store.landings import UNNOTED, Landing


def check(
    scene: Scene, candidate: Candidate, own: Part, concurrent: Sequence[Landing]
) -> Iterator[Problem]:
    owed = file_kinds.required(scene.settings, candidate.entry.branch)
    if all(map(file_kinds.is_paper, own.changes)):
        return  # paperwork is owed for code
    if "plan" in owed and not (own.paperwork.plan or own.paperwork.unsigned):
        yield _no_plan(own)
    if "why" in owed:
        yield from _no_why(own)
    if "test" in owed and not own.acceptance:
        yield _no_test(scene, own)
    if "agreement" in owed:
        yield from _no_agreement(scene, candidate, own, concurrent)


def must_be_signed(scene: Scene, candidate: Candidate, parts: Sequence[Part]) -> bool:
    """Accord branches, and any other that has paperwork to show."""
    return scene.trust is not None and (
        file_kinds.is_accord_branch(scene.settings, candidate.entry.branch)
        or any(part.paperwork.messages or part.paperwork.unsigned for part in parts)
        or bool(overrides.by_trailer(scene.git, candidate.entry.agent, candidate.commits))
        or any(map(file_kinds.is_paper, candidate.paths))
    )


def unsigned(scene: Scene, candidate: Candidate, parts: Sequence[Part]) -> list[Problem]:
    """Judged on the commits as the branch has them: a rebase does not keep signatures."""
    assert scene.trust
    signers = scene.trust.signers([commit.id for commit in candidate.commits])
    lander, faults = candidate.entry.agent, list[str]()
    for part in parts:
        faults += part.paperwork.unsigned
        for commit in part.commits:
            # Whoever carries a commit may have rebased it, and so signed it.
            agents = [
                a
                for a in (part.landing.agent, lander)
                if signing.principal(a) == signers.get(commit.id)
            ]
            written = [path for path in commit.paths if paperwork.is_personal(path)]
            if not agents or not all(paperwork.is_written_by(agents[0], path) for path in written):
                faults.append(f"commit {commit.id[:12]}")
    if not faults:
        return []
    lines = [f"not signed with its agent's registered key: {text.listed(faults)}"]
    target = naming.unambiguous(scene.git, scene.onto.name)
    resign = ("git", "rebase", "--force-rebase", "--gpg-sign", "--keep-base", target)
    hints = [
        Hint("get a key; it counts once a person has confirmed it or landed it:", "git sem enroll"),
        Hint("sign your commits:", text.command(*resign)),
    ]
    if parts[-1].paperwork.unsigned:
        goal = paperwork.from_records(lander, scene.records(lander), None).goal
        again = text.command("git", "plan", "-m", goal or candidate.entry.intent)
        hints.append(Hint("and write your plan and notes again:", again))
    return [Problem("unsigned", lines, hints=hints)]


def _no_plan(own: Part) -> Problem:
    lines = [f"{own.landing.agent} has no open plan", *(f"  {f}" for f in own.paperwork.faults)]
    hint = Hint("say what the work is for:", text.command("git", "plan", "-m", own.landing.intent))
    return Problem("no-plan", lines, hints=[hint])


def _no_why(own: Part) -> Iterator[Problem]:
    bare = [c for c in own.commits if len(c.parents) == 1 and file_kinds.needs_why(c.message)]
    if not bare:
        return
    named = text.listed([f"{c.id[:12]} {text.quoted(c.subject, 60)}" for c in bare], 3)
    add = text.command(
        *("git", "-c", "trailer.ifExists=doNothing", "commit", "-q", "--amend", "--no-edit"),
        *("--allow-empty", "--trailer", f"Why: {own.landing.goal[:200]}"),
    )
    if [commit.id for commit in bare] != [own.landing.source]:
        add = text.command("git", "rebase", "--rebase-merges", "--exec", add, bare[-1].parents[0])
    hint = Hint("give each its reason; this uses your goal:", add)
    yield Problem("no-why", [f"no `Why:` line in {named}"], hints=[hint])


def _no_test(scene: Scene, own: Part) -> Problem:
    named = own.paperwork.plan["tests"] if own.paperwork.plan else []
    usual = f"{file_kinds.ACCEPTANCE}test_{own.landing.agent}.*"
    line = "it has no acceptance test, which is what keeps others from breaking this work"
    if named:
        line = f"the plan's acceptance test {text.listed(named)} is not in the branch"
    added = [
        p for p, entry in own.changes.items() if entry and file_kinds.is_test(scene.settings, p)
    ]
    hint = Hint(f"commit one as {usual}, or name another with `git plan --test PATH`")
    if added:
        hint = Hint("name one:", text.command("git", "plan", "--test", f":/{added[0]}"))
    return Problem("no-test", [line], hints=[hint])


def _no_agreement(
    scene: Scene, candidate: Candidate, own: Part, concurrent: Sequence[Landing]
) -> Iterator[Problem]:
    entry, unguarded = candidate.entry, file_kinds.unguarded(scene.settings)
    lens, files = Lens(scene.session.repo), own.changes.keys()
    steps = [Step(own.before, own.after, files)]
    mine = Work(entry.agent, entry.branch, files, own.paperwork, steps=steps)
    landed = [x for x in concurrent if x.via != UNNOTED and x.agent != entry.agent]
    carried = {author.agent for author in candidate.carried.values()}
    unlanded = [
        w
        for w in scene.survey.others(entry.agent, entry.source)
        if w.files or w.agent not in carried
    ]
    missing: dict[str, tuple[Work, list[str]]] = {}
    for theirs in (*scene.work_of(landed), *unlanded):
        shared = work.overlap(mine, theirs, unguarded, scene.session.repo.ignore_case, lens)
        if shared and not own.paperwork.to(theirs.agent, *paperwork.MESSAGES):
            missing.setdefault(theirs.agent, (theirs, shared))
    for agent, (theirs, shared) in missing.items():
        lines = [
            f"it overlaps {agent}'s {'landed ' * theirs.landed}work in {text.listed(shared)}",
            f"  {agent}'s goal: {text.quoted(theirs.goal)}",
        ]
        advice = "record how the two fit together; nobody has to answer:"
        yield Problem(
            "no-agreement",
            lines,
            list(dict.fromkeys(Scope(name).path for name in shared)),
            [Hint(advice, work.agree_command(agent, shared))],
            [agent],
        )
