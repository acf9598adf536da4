"""The vocabulary that every other layer shares. Nothing here calls a model."""
