"""What a run leaves on disk: the call journal and the run folder."""
