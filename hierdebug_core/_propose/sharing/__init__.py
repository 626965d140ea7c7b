"""Mends an object that calls share by mistake: a fresh one for each, or a copy.

A mutable default becomes None, a class attribute moves into `__init__`, and a constant or a cached
result is copied where it is handed out. Nothing is edited if the object looks meant to be shared,
or if a test itself makes the change.
"""
