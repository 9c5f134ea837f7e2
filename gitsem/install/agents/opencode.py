"""OpenCode: gitsem's plugin, which also registers the MCP server. Nothing needs to be trusted."""

from gitsem.install.agents.model import Files, Options, Program, hook_source


def _files(_options: Options) -> Files:
    return {".opencode/plugins/gitsem.ts": hook_source("opencode-plugin.ts")}


PROGRAM = Program(files=_files, manual_steps=[], has_allow_list=False)
