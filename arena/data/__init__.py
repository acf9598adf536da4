"""Datasets, tables and documents, read as people save them."""
