"""The user's code in this interpreter: which files are theirs, and putting edits into it.

An edit is swapped into the live function, or overlaid on import. A function that a decorator or an
import hook recompiles can't be swapped, so each of its candidates is judged in a new process.
"""
