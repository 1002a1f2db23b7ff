# Builds, signs, verifies and uploads the engines of recipes/*.yaml. Copy it to .github/workflows/.
# It expects a copy of build-engine in tools/build-engine (a submodule will do), the public key in release.pub, and the
# private key in the secret ENGINE_SIGNING_KEY of the environment `release`.
name: engines

on:
  push:
    branches: [main]

permissions:
  contents: read

jobs:
  build:
    # This runner needs the targets' GPU, or SSH access to their boards: otherwise a later job must run `check --record`.
    runs-on: [self-hosted, linux]
    steps:
      - uses: actions/checkout@v4
        with:
          submodules: true
      - uses: actions/setup-python@v5
        with:
          python-version: "3.11"
      - run: pip install ./tools/build-engine
      - name: Build
        run: |
          build-engine recipes/*.yaml --report reports/engines.html --junit reports/engines.xml \
            --summary "$GITHUB_STEP_SUMMARY"
      - uses: actions/upload-artifact@v4
        if: ${{ !cancelled() }}
        with:
          name: reports
          path: reports/
      - uses: actions/upload-artifact@v4
        with:
          name: unsigned-engines
          path: artifacts/
          if-no-files-found: error
          retention-days: 1

  # A job of its own, so that the key is never on a machine that runs a model's or a plugin's code.
  release:
    needs: build
    runs-on: ubuntu-latest
    environment: release
    steps:
      - uses: actions/checkout@v4
        with:
          submodules: true
      - uses: actions/setup-python@v5
        with:
          python-version: "3.11"
      - run: pip install ./tools/build-engine
      - uses: actions/download-artifact@v4
        with:
          name: unsigned-engines
          path: artifacts/
      - name: Sign
        env:
          KEY: ${{ secrets.ENGINE_SIGNING_KEY }}
        run: |
          for bundle in artifacts/*/*/; do
            build-engine sign "$bundle" --key <(printenv KEY)
          done
      - name: Verify
        run: |
          for bundle in artifacts/*/*/; do
            build-engine verify "$bundle" --target "$(basename "$bundle")" --key release.pub --strict
          done
      - uses: actions/upload-artifact@v4
        with:
          name: engines
          path: |
            artifacts/
            !artifacts/*/*.samples.npz
          if-no-files-found: error
