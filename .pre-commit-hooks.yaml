# For projects whose hooks all come from pre-commit. Use these or `git sem install git`, not both.
- id: gitsem-pre-commit
  name: gitsem claims and plan
  entry: git-sem hook pre-commit
  stages: [pre-commit]
  <<: &common {language: python, always_run: true, pass_filenames: false, verbose: true}
- id: gitsem-commit-msg
  name: gitsem Why line
  entry: git-sem hook commit-msg
  stages: [commit-msg]
  <<: *common
  pass_filenames: true
- id: gitsem-post-commit
  name: gitsem overlaps
  entry: git-sem hook post-commit
  stages: [post-commit]
  <<: *common
- id: gitsem-post-merge
  name: gitsem arrivals
  entry: git-sem hook post-merge
  stages: [post-merge]
  <<: *common
# pre-commit reads git's input itself, and passes on the first ref of a push.
- id: gitsem-pre-push
  name: gitsem landing checks
  entry: >-
    sh -c 'echo "$PRE_COMMIT_LOCAL_BRANCH" "$(git rev-parse "$PRE_COMMIT_LOCAL_BRANCH")"
    "$PRE_COMMIT_REMOTE_BRANCH" "${PRE_COMMIT_FROM_REF:-0}"
    | git-sem hook pre-push "$PRE_COMMIT_REMOTE_NAME"'
  stages: [pre-push]
  <<: *common
