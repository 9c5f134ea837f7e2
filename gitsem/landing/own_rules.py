"""A person's own change of the rules, which they need not be asked about again."""

from gitsem import config, identity, text
from gitsem.accord import signing
from gitsem.git import log
from gitsem.history import authorship
from gitsem.landing.model import Request
from gitsem.store.session import Session

FILES = (config.FILE, signing.SIGNERS)


def vouched_for(session: Session, request: Request) -> Request:
    """The request, marked if a person sends it and no agent is known to have made that change."""
    if not identity.may_be_a_person() or request.mode.only_reports:
        return request
    unlanded = [request.source, f"^{request.base or session.repo.destination.tip}"]
    commits = [x for x in log.commits(session.repo.git, unlanded) if set(x.paths) & set(FILES)]
    if not commits:
        return request
    authors = authorship.authors(session, commits, request.branch).values()
    if request.agent != session.agent or any(
        x.is_agent or x.agent != session.agent for x in authors
    ):
        return request
    files = text.listed(sorted(log.paths_of(commits) & set(FILES)))
    question = f"Is the change of {files} your own decision, with no review afterwards?"
    is_own = request.new_gate or identity.person_confirms(question)
    return request._replace(vouched=is_own)
