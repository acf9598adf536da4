"""Show a run to a person: its debates in the terminal, and all of it as a page."""
