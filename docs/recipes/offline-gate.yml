# For pull requests that may not reach production. A trusted job elsewhere refreshes the bundle:
#   upgrade-check history export-sample --payload-policy full --output-dir bundle
# A full bundle is production data, so it stays on a runner that may hold that.
name: offline-gate
on: pull_request
permissions:
  contents: read
jobs:
  gate:
    runs-on: [self-hosted, linux]
    steps:
      - uses: actions/checkout@v4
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
      - run: >-
          upgrade-check replay-drift-gate "$BUNDLE" --worker "python worker.py" --python .venv/bin/python
          --require-complete-coverage --format github
        env:
          BUNDLE: ${{ vars.BUNDLE_FOLDER }}
