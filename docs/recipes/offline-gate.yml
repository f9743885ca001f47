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
      - run: pip install -r requirements.txt # with upgrade-check in it
      - run: upgrade-check replay-drift-gate "$BUNDLE" --worker "python worker.py" --require-complete-coverage --format github
        env:
          BUNDLE: ${{ vars.BUNDLE_FOLDER }}
