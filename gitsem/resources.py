"""The files of hooks/, which lies inside the installed package and beside it in a checkout."""

import os


def hook_file(name: str) -> str:
    package = os.path.dirname(os.path.abspath(__file__))
    installed = os.path.join(package, "hooks", name)
    in_checkout = os.path.join(os.path.dirname(package), "hooks", name)
    return installed if os.path.exists(installed) else in_checkout
