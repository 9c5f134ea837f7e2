"""The checker of hosts.py, and the faults that are planted to show that it finds them."""

import copy
import itertools
import json
import shutil
import time
from collections import Counter
from types import SimpleNamespace

CLAIMS = "refs/notes/gitsem/claims"


def records(host, commit):
    listed = host.git("grep", "-h", "", commit, ok=(0, 1))
    return [json.loads(line) for line in listed.splitlines()]


def held_on(host, board):
    found = [x for x in records(host, board) if x["kind"] == "lease"]
    return [x for x in found if x["mode"] == "exclusive" and not x["ending"]]


def faults(host, agents):
    versions = host.git("rev-list", "--walk-reflogs", CLAIMS).split()
    for version in versions:
        for a, b in itertools.combinations(held_on(host, version), 2):
            if a["scope"] == b["scope"] and a["agent"] != b["agent"]:
                yield f"{version} has {a['scope']} held by both {a['agent']} and {b['agent']}"
    spans = sorted(span for agent in agents for span in agent.held if span[1] < span[2])
    for one, other in itertools.pairwise(spans):
        if one[0] == other[0] and other[1] < one[2]:
            yield f"{one[3]} and {other[3]} were both told that they hold {one[0]}"

    judged = set()
    for at, *words in map(str.split, (host.bare / "pushes").read_text().splitlines()):
        push = {words[n + 2]: words[n : n + 2] for n in range(0, len(words), 3)}
        if "refs/heads/main" in push and CLAIMS in push and push[CLAIMS][1] in versions:
            held = [x for x in held_on(host, push[CLAIMS][0]) if x["expires"] > int(at) + 1]
            for commit in host.git("rev-list", "..".join(push["refs/heads/main"])).split():
                subject, _, path = host.git("show", "--format=%s", "--name-only", commit).split(
                    "\n"
                )
                judged.add(commit)
                if any(x["scope"] == path and x["agent"] != subject.split()[0] for x in held):
                    yield f"{commit} landed while another agent held {path}"

    landings = {x["commit"]: x for x in records(host, "refs/notes/gitsem/landings")}
    listed = host.git("log", "--format=%H %s", f"{host.first_tip}..main")
    log = dict(line.split(" ", 1) for line in listed.splitlines())
    yield from (f"{commit} has no note" for commit in log.keys() - landings.keys())
    yield from (f"{commit} came without the claims" for commit in log.keys() - judged)
    yield from (f"{words} landed twice" for words, n in Counter(log.values()).items() if n > 1)
    refs = host.git("for-each-ref", "--format=%(refname)", "refs/notes/gitsem/agents").split()
    kept = {x.get("text") for ref in refs for x in records(host, ref)}
    kept |= {x["text"] for landing in landings.values() for x in landing["agreements"]}
    for agent in agents:
        yield from (f"the note {words} is lost" for words in set(agent.notes) - kept)
        yield from (f"{words} is not on main" for words in set(agent.landed) - {*log.values()})
    if not log or not any(agent.notes for agent in agents):
        yield "nothing landed or no note was left, so nothing was checked"


def _board(host, *holders, scope):
    """A version of the claims in which each of these agents holds the scope."""
    lease = {"kind": "lease", "scope": scope, "mode": "exclusive", "ending": None}
    lines = (json.dumps(lease | {"agent": x, "expires": time.time() + 3600}) for x in holders)
    blob = host.git("hash-object", "-w", "--stdin", stdin="\n".join(lines).encode())
    tree = host.git("mktree", stdin=f"100644 blob {blob}\tclaims\n".encode())
    return host.git("commit-tree", tree, "-m", "Plant")


def _grant_twice(host, _):
    host.git("update-ref", CLAIMS, _board(host, "one", "other", scope="file"))


def _tell_two_agents(_, agents):
    agents[0].held.append(("file", 0, 10, "one"))
    agents[1].held.append(("file", 5, 15, "other"))


def _land_while_held(host, _):
    board = _board(host, "other", scope=host.git("show", "--format=", "--name-only", "main"))
    old, new, claims = host.git("rev-parse", "main~", "main", CLAIMS).split()
    with open(host.bare / "pushes", "a") as pushes:
        pushes.write(f"{time.time():.0f} {old} {new} refs/heads/main {board} {claims} {CLAIMS}\n")


def _repeat_a_landing(host, _):
    subject = host.git("log", "-1", "--format=%s", "main")
    again = host.git("commit-tree", "main^{tree}", "-p", "main", "-m", subject)
    host.git("update-ref", "refs/heads/main", again)


def _drop_the_notes(host, _):
    for ref in host.git("for-each-ref", "--format=%(refname)", "refs/notes/gitsem/").split():
        if ref != CLAIMS:
            host.git("update-ref", ref, _board(host, scope=""))


def _drop_the_landings(host, _):
    host.git("update-ref", "refs/heads/main", host.first_tip)


# Words of each of the checker's complaints, and how to give cause for it.
PLANTED = {
    "held by both": _grant_twice,
    "were both told": _tell_two_agents,
    "landed while another agent held": _land_while_held,
    "landed twice": _repeat_a_landing,
    "came without the claims": _repeat_a_landing,
    "has no note": _drop_the_notes,
    "is lost": _drop_the_notes,
    "is not on main": _drop_the_landings,
}


def missed_faults(host, agents):
    """Plant each fault in a copy of what a run has recorded. Yields those that go unnoticed."""
    for number, (complaint, plant) in enumerate(PLANTED.items()):
        forged = copy.copy(host)
        forged.bare = host.bare.with_name(f"forged{number}.git")
        shutil.copytree(host.bare, forged.bare, ignore=shutil.ignore_patterns("hooks", "*.lock"))
        told = [SimpleNamespace(held=[*x.held], notes=x.notes, landed=x.landed) for x in agents]
        plant(forged, told)
        if not any(complaint in fault for fault in faults(forged, told)):
            yield f"the checker missed a planted fault: {complaint}"
