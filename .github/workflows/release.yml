name: Release

on:
  push:
    tags: ["v*"]

permissions:
  contents: read

jobs:
  test:
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/checkout@v7
      - uses: actions/setup-node@v7
        with:
          node-version: 26
      - run: test "v$(node --print 'require("./package.json").version')" = "$GITHUB_REF_NAME"
      - run: rustup update stable
      - run: .ci/run

  build:
    needs: test
    strategy:
      matrix:
        os: [ubuntu-24.04, ubuntu-24.04-arm, macos-15, macos-15-intel, windows-2025]
    runs-on: ${{ matrix.os }}
    defaults:
      run:
        shell: bash
    steps:
      - uses: actions/checkout@v7
      - uses: actions/setup-node@v7
        with:
          node-version: 26
      - run: rustup update stable
      - run: node scripts/pack.mjs --for-registry
      - name: Curate a file with the packed engine
        run: |
          tar -xzf dist/pi-thresh-*-*-*.tgz
          package/thresh* read crates --intent 'the definition of remove_expired' | grep 'fn remove_expired('
      - if: matrix.os != 'ubuntu-24.04'
        run: rm dist/pi-thresh-[0-9]*.tgz
      - uses: actions/upload-artifact@v7
        with:
          name: ${{ matrix.os }}
          path: dist/*.tgz

  publish:
    needs: build
    runs-on: ubuntu-24.04
    permissions:
      contents: write
      id-token: write
    steps:
      - uses: actions/setup-node@v7
        with:
          node-version: 26
      - uses: actions/download-artifact@v8
        with:
          path: dist
          merge-multiple: true
      # The engines go first, so that the package never names one that is missing.
      - name: Publish as a trusted publisher
        run: for tarball in ./dist/pi-thresh-[a-z]*.tgz ./dist/pi-thresh-[0-9]*.tgz; do npm publish "$tarball"; done
      - run: gh release create "$GITHUB_REF_NAME" dist/*.tgz --repo "$GITHUB_REPOSITORY" --generate-notes
        env:
          GH_TOKEN: ${{ github.token }}
