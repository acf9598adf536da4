"""A scenario: an experiment, as YAML."""
