name: tests
on:
  push:
    branches: [main]
  pull_request:
permissions:
  contents: read
concurrency:
  group: ${{ github.workflow }}-${{ github.ref }}
  cancel-in-progress: true

jobs:
  quick:
    strategy:
      fail-fast: false
      matrix:
        os: [ubuntu-latest, macos-latest]
        python: ["3.11", "3.14"]
    runs-on: ${{ matrix.os }}
    timeout-minutes: 45
    steps:
      - uses: actions/checkout@v6
        with:
          persist-credentials: false
      - uses: actions/setup-python@v6
        with:
          python-version: ${{ matrix.python }}
          cache: pip
      - name: Install programs on Linux
        if: runner.os == 'Linux'
        run: |
          sudo apt-get update -qq
          sudo apt-get install -y -qq --no-install-recommends bubblewrap socat tmux
          # Ubuntu forbids the user namespaces that the sandboxes need.
          sudo sysctl kernel.apparmor_restrict_unprivileged_userns=0
      - name: Install programs on macOS
        if: runner.os == 'macOS'
        run: brew install tmux
      - name: Install omc
        run: python -m venv .venv && .venv/bin/pip install --quiet -e '.[dev]'
      - name: Test
        # Without CI, a test whose program is missing is skipped, as on a developer's machine. .ci/run installs them all.
        run: . .venv/bin/activate && env -u CI pytest
