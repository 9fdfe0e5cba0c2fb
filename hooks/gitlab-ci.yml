# Copy into .gitlab-ci.yml, and set the CI/CD variable DSH_GIT_URL to the Git URL of dsh-git.
dsh-git-check:
  image: python:3.12
  variables:
    GIT_DEPTH: "0"
    DSH_GIT_SUMMARY: "true" # Shows prompts and answers in a merge request. `retract` cannot reach them.
    KF_RULE_CACHE_DIR: $CI_PROJECT_DIR/.dsh-git-rules
  cache:
    key: dsh-git-rules-$CI_COMMIT_REF_SLUG # No branch compiles the rules for another.
    fallback_keys: [dsh-git-rules-$CI_DEFAULT_BRANCH]
    paths: [.dsh-git-rules]
  artifacts:
    expose_as: DSH sessions
    paths: [dsh-sessions.md]
    expire_in: 30 days
  rules:
    - if: $CI_PIPELINE_SOURCE == "merge_request_event"
    - if: $CI_COMMIT_BRANCH
  before_script:
    - pip install --quiet "git+$DSH_GIT_URL"
  script:
    - |
      # A branch must not bring its own compiled rules, or its own summary.
      if [ -n "$(git ls-files .dsh-git-rules)" ]; then rm -rf .dsh-git-rules; fi
      rm -f dsh-sessions.md
      start="${CI_MERGE_REQUEST_DIFF_BASE_SHA:-$CI_COMMIT_BEFORE_SHA}"
      # Session refs start no build, so they are checked with their commits. A fork's are in the fork.
      source=origin
      if [ "${CI_MERGE_REQUEST_SOURCE_PROJECT_ID:-$CI_PROJECT_ID}" != "$CI_PROJECT_ID" ]; then
        source="$CI_MERGE_REQUEST_SOURCE_PROJECT_URL.git"
      fi
      git fetch --quiet --no-tags -- "$source" '+refs/dsh/sessions/*:refs/dsh/sessions/*'
      # A new branch has no earlier commit, and after a forced push the earlier one is gone.
      if ! git cat-file -e "$start^{commit}" 2>/dev/null; then
        start=0000000000000000000000000000000000000000
        if [ "$CI_COMMIT_BRANCH" != "$CI_DEFAULT_BRANCH" ]; then
          git fetch --quiet origin "$CI_DEFAULT_BRANCH"
          start=FETCH_HEAD
        fi
      fi
      # A scheduled or manual pipeline brings no commits, so the default branch is checked as it stands.
      if [ "${CI_PIPELINE_SOURCE:-push}" != push ] && [ "$CI_COMMIT_BRANCH" = "$CI_DEFAULT_BRANCH" ]; then
        git dsh check && git dsh check --refs
      else
        git dsh check --range "$start..$CI_COMMIT_SHA" || exit
        if [ "$DSH_GIT_SUMMARY" = true ] && [ "$CI_PIPELINE_SOURCE" = merge_request_event ]; then
          # Only this repository knows what its own people have retracted.
          git dsh fetch && git dsh show "$start..$CI_COMMIT_SHA" --markdown --max-size 1000000 > dsh-sessions.md ||
            echo "dsh-git wrote no summary"
        fi
      fi
