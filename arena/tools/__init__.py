"""What a role can do besides reply: search, run Python, keep files and call a user's functions."""
