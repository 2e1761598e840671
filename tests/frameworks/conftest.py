"""These tests need the frameworks of `scripts/deps frameworks`, and share the end-to-end tests' fixtures."""

from tests.e2e.conftest import cluster, digits_csv, pytest_terminal_summary, team, workspace  # noqa: F401
