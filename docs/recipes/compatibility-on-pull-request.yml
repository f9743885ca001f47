# It needs no secret and runs none of the pull request's code, so it suits forks too.
name: compatibility
on:
  pull_request:
  push:
    branches: [main] # a new pull request starts from this branch's cache
permissions:
  contents: read
jobs:
  compatibility:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v4
        with:
          fetch-depth: 2 # the merge commit, and the base that it merges into
          submodules: recursive
      - uses: actions/setup-python@v5
        with:
          python-version: "3.12"
      - name: Install upgrade-check, apart from the application
        run: |
          pip install uv
          uv tool install --compile-bytecode --python 3.12 "upgrade-check[dbos,temporal] @ $SOURCE"
          uv tool dir --bin >>"$GITHUB_PATH"
        env:
          SOURCE: ${{ vars.UPGRADE_CHECK_SOURCE }} # where you install it from, such as git+https://...@TAG
      - uses: actions/cache@v4
        with:
          path: ~/.cache/upgrade-check
          key: compatibility-${{ github.sha }}
          restore-keys: compatibility-
      - run: harvest-verify diff HEAD^ HEAD --fail-on breaking --format github
