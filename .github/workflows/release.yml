name: Release

# A tag gets a draft release with the binaries. Run by hand, the workflow only builds them.
on:
  push:
    tags: ["v*"]
  workflow_dispatch:

permissions:
  contents: read

jobs:
  build:
    strategy:
      fail-fast: false
      matrix:
        include:
          # In a container of an older system, so that the binary needs no new C library.
          - { runner: ubuntu-24.04, container: "rust:1.95-bookworm", target: x86_64-unknown-linux-gnu }
          - { runner: ubuntu-24.04-arm, container: "rust:1.95-bookworm", target: aarch64-unknown-linux-gnu }
          - { runner: macos-latest, target: aarch64-apple-darwin }
    runs-on: ${{ matrix.runner }}
    container: ${{ matrix.container }}
    timeout-minutes: 60
    env:
      TARGET: ${{ matrix.target }}
    steps:
      - uses: actions/checkout@v5
      - run: rustup toolchain install 1.95 --profile minimal --target "$TARGET"
      - run: cargo +1.95 build --locked --release --package minidsh-cli --target "$TARGET"
      - name: Try it, and pack it
        run: |
          mkdir minidsh
          cp "target/$TARGET/release/minidsh" LICENSE README.md minidsh/
          minidsh/minidsh --version
          tar -czf "minidsh-$TARGET.tar.gz" minidsh
          shasum -a 256 "minidsh-$TARGET.tar.gz" >"minidsh-$TARGET.tar.gz.sha256"
      - name: Hold the version against the tag
        if: github.event_name == 'push'
        run: test "$(minidsh/minidsh --version)" = "minidsh ${GITHUB_REF_NAME#v}"
      - uses: actions/upload-artifact@v7
        with:
          name: minidsh-${{ matrix.target }}
          path: minidsh-${{ matrix.target }}.tar.gz*

  draft:
    if: github.event_name == 'push'
    needs: build
    runs-on: ubuntu-latest
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v8
        with:
          merge-multiple: true
      - run: gh release create "$GITHUB_REF_NAME" --draft --generate-notes --repo "$GITHUB_REPOSITORY" minidsh-*
        env:
          GH_TOKEN: ${{ github.token }}
