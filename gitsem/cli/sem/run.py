"""git sem run"""

from argparse import Namespace

from gitsem.app.reply import Reply
from gitsem.cli.parser import Parser

_EXAMPLES = """examples:
  git sem run --agent claude                  the whole backlog, two agents at a time
  git sem run -j 4 --for 8h --agent "codex --model gpt-5.5"
  git sem run search -- ./my-agent            one task; the prompt comes on stdin"""


def add_options(p: Parser) -> None:
    p.epilog = _EXAMPLES
    p.usage = "git sem run [NAME...] [OPTION...] (--agent PROGRAM | -- COMMAND...)"
    p.add_argument("names", nargs="*", metavar="NAME", help="default: the backlog")
    p.add_argument("--agent", metavar="PROGRAM", help="a known program, with any flags of your own")
    p.add_argument("-j", "--jobs", type=int, default=2, metavar="N", help="agents at a time (2)")
    p.add_argument("--attempts", type=int, default=3, metavar="N", help="for each task (3)")
    p.add_argument("--task-timeout", default="1h", metavar="TIME", help="for each attempt (1h)")
    p.add_argument(
        "--for",
        dest="duration",
        metavar="TIME",
        help="start nothing new after this long; until then, wait for a broken agent",
    )
    p.add_argument(
        "--sync-every",
        default="15m",
        metavar="TIME",
        help="take the upstream in at the start, and this often (15m), or `never`",
    )


def run(args: Namespace) -> Reply:
    from gitsem.cli.sem import running  # it needs psutil, which a wheel's build lacks

    return running.run(args)
