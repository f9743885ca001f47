# Copy .github/actions/upgrade-check into your repository, and set DEPLOYED_TAG with each deploy.
name: upgrade-check
on: pull_request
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
      - run: pip install -r requirements.txt # with upgrade-check in it
      - uses: ./.github/actions/upgrade-check
        with:
          worker: python worker.py
          baseline-ref: ${{ vars.DEPLOYED_TAG }}
          baseline-build: ${{ vars.DEPLOYED_TAG }}
        env: # for Temporal: TEMPORAL_ADDRESS, TEMPORAL_NAMESPACE and TEMPORAL_API_KEY
          DBOS_SYSTEM_DATABASE_URL: ${{ secrets.READ_ONLY_DATABASE_URL }}
