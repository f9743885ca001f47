# Copy .github/actions/upgrade-check into your repository, and set DEPLOYED_TAG with each deploy.
name: upgrade-check
on:
  pull_request:
  push:
    branches: [main] # a new pull request starts from this branch's cache
permissions:
  contents: read
  pull-requests: write
jobs:
  check:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v4
        with:
          fetch-depth: 0 # for the baseline's tag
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
      - run: python -m venv .venv && .venv/bin/pip install -r requirements.txt # the application's own packages
      - uses: ./.github/actions/upgrade-check
        with:
          worker: python worker.py
          baseline-ref: ${{ vars.DEPLOYED_TAG }}
          baseline-build: ${{ vars.DEPLOYED_TAG }}
          arguments: --python .venv/bin/python
        env: # for Temporal: TEMPORAL_ADDRESS, TEMPORAL_NAMESPACE and TEMPORAL_API_KEY
          DBOS_SYSTEM_DATABASE_URL: ${{ secrets.READ_ONLY_DATABASE_URL }}
