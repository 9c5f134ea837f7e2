"""Draw the README's picture from a staged team: python bench/picture.py docs/view.svg"""

import io
import json
import re
import sys
import time
from pathlib import Path

from measure import sandbox
from rich.console import Console

from gitsem.cli import view

PROGRAM = {
    "api.py": "def get(key):\n    return key\n\n\ndef put(key):\n    return key\n",
    "db.py": "def connect(url):\n    return url\n",
    "cache.py": "SIZE = 64\n",
    ".gitsem.toml": '[gate]\nrun = "test ! -e slow || sleep 6"\n[accord]\nrequire = []\n',
}
SCRIPT = """
cd ../shop-eli; echo 'SIZE = 256' > cache.py; git commit -qam "Grow the cache"; git land
cd ../shop-flo; git reset -q --hard main; echo 'SIZE = 64' > cache.py; git commit -qam "Save memory"
git plan --override eli -m "256 runs the workers out of memory"; git land
cd ../shop-ann; git claim api.py::get -m "add rate limits" --ttl 25m
sed '2s/key/limited(key)/' api.py > new; mv new api.py
cd ../shop-bo; git claim api.py::put -m "move auth into middleware" --ttl 15s
sed '2s/key/checked(key)/' api.py > new; mv new api.py
cd ../shop-cy; git claim db.py -m "rename connect to open" --ttl 2h
echo 'def open(url): return url' > db.py
cd ../shop-di; printf 'import db\\ndb.connect("x")\\n' > export.py; git plan -m "export to CSV"
git claim db.py -m "add a read replica" --wait --timeout 1ms
cd ../shop-eli; git claim --catch-up; touch slow; git add slow; git commit -qm "Warm the cache"
git land --no-wait
"""


def main():
    with sandbox() as box:
        shop = box.folder / "shop"
        box.git(box.folder, "init", "-qb", "main", shop)
        for name, content in PROGRAM.items():
            (shop / name).write_text(content)
        box.git(shop, "add", "-A")
        box.git(shop, "commit", "-qm", "Open the shop")
        for name in ("ann", "bo", "cy", "di", "eli", "flo"):
            box.worktree(shop, name)
        box.run(shop, "sh", "-c", SCRIPT)
        time.sleep(4)
        status, radar = (
            json.loads(box.git(shop, *verb, "--json", ok=(0, 3)))
            for verb in (["sem", "status"], ["radar"])
        )
        console = Console(file=io.StringIO(), record=True, width=80)
        console.print(view.picture(console, status, radar, 24))
        box.git(shop, "land", "--cancel", "agent/eli", ok=(0, 3))
    print(console.export_text(clear=False))
    drawn = console.export_svg(title="git radar --watch")
    Path(sys.argv[1]).write_text(re.sub(r"(?s)@font-face \{.*?\}\s*", "", drawn))


if __name__ == "__main__":
    main()
