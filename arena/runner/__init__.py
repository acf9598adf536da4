"""Run a scenario: plan it, hold its trials, and write its folder."""
