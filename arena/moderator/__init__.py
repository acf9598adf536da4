"""The moderator: a protocol's only route to models and other effects."""
