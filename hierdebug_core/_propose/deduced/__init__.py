"""Edits that follow from the exception, or from what git says has changed.

A new name comes from git's record, or else from likeness, from what nothing else uses and from what
the call does not pass yet. A misspelt definition is corrected instead of being spread. A use is
changed if imports, class definitions or jedi show that it means the same thing. One that stays in
doubt is left alone, and the message lists it. Of names in strings, only `__all__` and quoted
annotations are followed.
"""
