"""The command line: argv in, text or JSON out."""

VERBS = {
    "claim": "lease files before you write them",
    "radar": "see conflicts before anything is committed",
    "plan": "say what your work is for, and agree with others",
    "land": "land a branch through the test gate",
    "sem": "set gitsem up, and see what is going on",
}
