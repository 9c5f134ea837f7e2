"""The rules that settle a conflict which has a mechanical answer. They run no code of the project.

`merges` applies them to a git merge, and `files` to one file. `formats` knows each kind of file.
"""
