"""Ways in which a gate could test other code in place of the candidate."""

import re
from collections.abc import Sequence

from gitsem import text
from gitsem.config import Config
from gitsem.install.project import python_installs
from gitsem.install.project.gates import node
from gitsem.install.project.gates.folder import Folder

_INSTALLS_NODE = r"\b(pnpm|npm|yarn|bun)\b[^;&|]*\b(install|ci|i)\b|^\s*yarn\s*$"
_INSTALLS_PYTHON = (
    r"\b(pip[\d.]*|poetry|pdm|flit|uv)\b[^;&|]*\b(install|sync)\b"
    r"|\b(uv|hatch) (run|test)\b|\b[tn]ox\b"
)
# Each of these keeps Python from loading the hook that turns installs to the candidate.
_DEAF_PYTHON = (
    r"\bpython[\d.]*\s+-[A-Za-z]*[IE]|\benv\s+-i\b|\bPYTHONPATH=(?![^\s]*\$\{?PYTHONPATH)"
)
_INSTALLS_OUTSIDE = (
    r"(?<![\w./-])(pip[\d.]*|python[\d.]* -m pip) install\b|\bmake install\b"
    r"|\b(npm|pnpm) (install|i|add)\b[^;&|]* (-g|--global)\b"
)
# A place for each job: one named by its slot, or an environment inside its worktree.
_OWN_PLACE = (
    r"GITSEM_SLOT|\buv venv\b|\$\{?PWD\}?/\S*bin\b"
    r"""|(?<![^\s"'])(?!\.\./)[\w.-][\w./-]*/bin/activate"""
)


def risks(settings: Config, root: Folder, checkouts: Sequence[str]) -> list[tuple[str, str]]:
    """Each risk, with its remedy."""
    commands = " ; ".join([settings.gate_setup, settings.gate_run, settings.gate_test])
    found = []
    for checkout in checkouts:
        # An interpreter or a tool that lives in a checkout is fine.
        if re.search(rf"{re.escape(checkout)}(?![\w.-]|/[^\s]*/bin/python|/\.?venv/)", commands):
            fault = f"the gate or its setup names the checkout {text.shown(checkout)}"
            found.append((fault, "use paths relative to the candidate, in which they run"))
    if re.search(r"\bln\s+-\w*s[^;&|]*(node_modules|venv)", commands):
        fault = "a linked dependency folder leads back to the code of the checkout it came from"
        found.append((fault, "have gate.setup install the dependencies"))
    if deaf := re.search(_DEAF_PYTHON, commands):
        fault = f"with `{deaf[0]}`, an install can make the gate import a checkout's code"
        found.append((fault, "leave PYTHONPATH in force; to add to it: PYTHONPATH=$PYTHONPATH:src"))
    if not re.search(_INSTALLS_PYTHON, commands):
        remedy = "have gate.setup install the candidate into an environment of its own"
        faults = python_installs.faults(commands, root, checkouts)
        found += [(fault, remedy) for fault in faults]
    if settings.land_jobs > 1 and (install := _shared_install(settings)):
        fault = f"with land.jobs, `{install}` can make one run test what another has installed"
        found.append((fault, "install inside the scratch worktree, or by $GITSEM_SLOT"))
    links_packages = settings.gate_setup or re.search(_INSTALLS_NODE, commands)
    if node.is_workspace(root) and not links_packages:
        fault = "this is a JavaScript workspace, and nothing links its packages in the scratch tree"
        found.append((fault, f'set gate.setup = "{node.setup(root)}"'))
    return found


def _shared_install(settings: Config) -> str | None:
    """The command that installs into a place which all jobs share, as far as the words tell."""
    for script in (settings.gate_setup, settings.gate_run, settings.gate_test):  # a shell each
        without_ports = re.sub(r"\$\(\(.*?\)\)", "", script)
        install = re.search(_INSTALLS_OUTSIDE, script)
        if install and not re.search(_OWN_PLACE, without_ports):
            return install[0]
    return None
