# Attaches a manifest to each release. Use the Python minor version that the check will use.
# The versions of packages come from your lock or requirements file, so pin them there.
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
      - name: Install upgrade-check, apart from the application
        run: |
          pip install uv
          uv tool install --compile-bytecode --python 3.12 "upgrade-check[dbos,temporal] @ $SOURCE"
          uv tool dir --bin >>"$GITHUB_PATH"
        env:
          SOURCE: ${{ vars.UPGRADE_CHECK_SOURCE }} # where you install it from, such as git+https://...@TAG
      - run: harvest-verify --emit-structure "$RUNNER_TEMP/structure.json"
      - run: |
          gh release view "$GITHUB_REF_NAME" || gh release create "$GITHUB_REF_NAME" --generate-notes
          gh release upload "$GITHUB_REF_NAME" "$RUNNER_TEMP/structure.json" --clobber
        env:
          GH_TOKEN: ${{ github.token }}
