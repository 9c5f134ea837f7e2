"""Many clones, with the git remote as their only server. See docs/guide/remotes.md."""
