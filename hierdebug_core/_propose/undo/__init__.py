"""Finds, by trying, the part of a recent change that broke a test.

A change that looks meant ranks below other edits, since the test may be what is outdated: it
renames something or changes a signature, its comments or tests changed with it, or its commit
announces it. A deleted file is not restored.
"""
