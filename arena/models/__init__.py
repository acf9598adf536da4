"""Routes to models, behind one `create` function."""
