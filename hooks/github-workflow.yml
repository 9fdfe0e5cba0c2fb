# Copy to .github/workflows/dsh-git.yml, and replace OWNER/dsh-git with where you keep dsh-git.
name: DSH sessions
on:
  pull_request:
  push:
  schedule:
    - cron: "17 3 * * *" # A session can arrive after its commits were built.
permissions:
  contents: read
jobs:
  check:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v6
        with:
          fetch-depth: 0
      - uses: OWNER/dsh-git/hooks/github-action@main
        with:
          summary: ${{ github.event_name == 'pull_request' }} # Shows prompts and answers. `retract` cannot reach them.
