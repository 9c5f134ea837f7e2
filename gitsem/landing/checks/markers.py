"""The checks that need no gate run. `git land`, `--check` and pre-push all come here."""

from gitsem import config, text
from gitsem.errors import ConfigError, Hint
from gitsem.git import markers
from gitsem.landing import fence
from gitsem.landing.build.combine import Candidate
from gitsem.landing.queue import Problem
from gitsem.store.session import Session


def quick(session: Session, candidate: Candidate) -> list[Problem]:
    return [
        *_markers(session, candidate),
        *fence.check(session, candidate),
        *_configuration(session, candidate),
    ]


def _markers(session: Session, candidate: Candidate) -> list[Problem]:
    found = markers.added(session.repo.git, candidate.base, candidate.commit)
    if not found:
        return []
    places = text.listed([f"{path}:{line}" for path, line in found.items()], 10)
    hint = Hint("finish resolving them, and commit. To see them:", markers.search_command(found))
    return [
        Problem(
            "markers",
            [f"it adds conflict markers at {places}"],
            list(found),
            [hint],
            (),
            list(found.items()),
        )
    ]


def _configuration(session: Session, candidate: Candidate) -> list[Problem]:
    """Every later landing is judged by this file, so a broken one would stop the queue for good."""
    if config.FILE not in candidate.paths:
        return []
    source = f"{config.FILE} on {candidate.entry.branch}"
    try:
        [content] = session.repo.git.blobs([f"{candidate.commit}:{config.FILE}"])
        config.require_gate(config.from_tables(config.parse(content or b"", source), source))
    except ConfigError as error:
        lines = [f"after it nothing could land: {error.message}"]
        hint = Hint(f"repair {config.FILE}, and commit")
        return [Problem("gate", lines, [config.FILE], [hint], cause="branch")]
    return []
