name: dsh-git check
description: Rejects invalid or unredacted DSH session exports in any commit of a push or pull request.
inputs:
  range:
    description: The commits to check, as A..B. The policy is read from A. Needs fetch-depth 0.
    default: ${{ github.event.pull_request.base.sha || github.event.merge_group.base_sha || github.event.before }}..${{ github.event.pull_request.head.sha || github.sha }}
  summary:
    description: Whether to write the prompts and answers behind those commits as the job's summary, once the check has passed.
    default: "false"
runs:
  using: composite
  steps:
    - uses: actions/setup-python@v6
      id: python
      with:
        python-version: "3.12"
        update-environment: false
    - name: Install dsh-git
      id: install
      shell: bash
      env:
        PYTHON: ${{ steps.python.outputs.python-path }}
      run: |
        "$PYTHON" -I -m venv "$RUNNER_TEMP/dsh-git"
        programs="$RUNNER_TEMP/dsh-git/bin"
        [ -d "$programs" ] || programs="$RUNNER_TEMP/dsh-git/Scripts"
        "$programs/python" -I -m pip install --quiet "$GITHUB_ACTION_PATH/../.."
        echo "scanner=$("$programs/python" -I -m pip freeze | grep -i '^kingfisher')" >> "$GITHUB_OUTPUT"
    # Compiling the scanner's rules takes seconds.
    - uses: actions/cache@v5
      with:
        path: ${{ runner.temp }}/dsh-git-rules
        key: dsh-git-rules-${{ runner.os }}-${{ runner.arch }}-${{ steps.install.outputs.scanner }}
    - name: Check exports
      shell: bash
      env:
        KF_RULE_CACHE_DIR: ${{ runner.temp }}/dsh-git-rules
        SUMMARY: ${{ inputs.summary }}
        RANGE: ${{ inputs.range }}
        DEFAULT_BRANCH: ${{ github.event.repository.default_branch }}
        HEAD_REPOSITORY: ${{ github.event.pull_request.head.repo.clone_url }}
      run: |
        programs="$RUNNER_TEMP/dsh-git/bin"
        [ -d "$programs" ] || programs="$RUNNER_TEMP/dsh-git/Scripts"
        # Session refs start no build, so they are checked with their commits. A fork's are in the fork.
        git fetch --quiet --no-tags -- "${HEAD_REPOSITORY:-origin}" '+refs/dsh/sessions/*:refs/dsh/sessions/*'
        # A scheduled or manual run brings no commits, so the default branch is checked as it stands.
        if [ -z "${RANGE%%..*}" ] && [ "$GITHUB_REF_NAME" = "$DEFAULT_BRANCH" ]; then
          "$programs/git-dsh" check --format github
          exec "$programs/git-dsh" check --format github --refs
        fi
        # A new branch has no earlier commit, and after a forced push the earlier one is gone.
        if ! git cat-file -e "${RANGE%%..*}^{commit}" 2>/dev/null; then
          start=0000000000000000000000000000000000000000
          if [ "$GITHUB_REF_NAME" != "$DEFAULT_BRANCH" ]; then start="origin/$DEFAULT_BRANCH"; fi
          RANGE="$start..${RANGE##*..}"
        fi
        "$programs/git-dsh" check --format github --range "$RANGE" || exit
        if [ "$SUMMARY" = true ]; then
          # Only this repository knows what its own people have retracted.
          "$programs/git-dsh" fetch &&
            "$programs/git-dsh" show "$RANGE" --markdown --max-size 1000000 >> "$GITHUB_STEP_SUMMARY" ||
            echo "::warning::dsh-git wrote no summary"
        fi
