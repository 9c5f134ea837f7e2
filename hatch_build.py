"""Puts the man pages and the shell completions into the wheel."""

import sys
import tempfile
from pathlib import Path

from hatchling.builders.hooks.plugin.interface import BuildHookInterface


class Manual(BuildHookInterface):
    def initialize(self, version, build_data):
        sys.path.insert(0, self.root)
        from gitsem.cli import manual

        self.folder = tempfile.TemporaryDirectory()
        for name, content in manual.files().items():
            path = Path(self.folder.name, name)
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(content)
            build_data["shared_data"][str(path)] = f"share/{name}"

    def finalize(self, version, build_data, artifact_path):
        self.folder.cleanup()
