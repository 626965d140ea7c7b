"""Mistakes that Python invites, each told from the code as it stands and given its usual mend.

The edit families guess, and let the tests choose. Here the old code is itself the evidence, so a
mend that passes the tests is far likelier to be right than a guess that does.
"""
