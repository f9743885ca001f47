# Attaches a manifest to each release. Use the Python minor version that the check will use.
name: manifest
on:
  push:
    tags: ["v*"]
permissions:
  contents: write
jobs:
  manifest:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.12"
      - run: pip install -r requirements.txt # with upgrade-check in it
      - run: harvest-verify --emit-structure "$RUNNER_TEMP/structure.json"
      - run: |
          gh release view "$GITHUB_REF_NAME" || gh release create "$GITHUB_REF_NAME" --generate-notes
          gh release upload "$GITHUB_REF_NAME" "$RUNNER_TEMP/structure.json" --clobber
        env:
          GH_TOKEN: ${{ github.token }}
