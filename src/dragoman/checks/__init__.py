"""Checks that need only a source and its translation, and so can judge anyone's text.

text            All of them, for a translation that the model did not write.
placeholders    What a program fills in, and tags.
numbers         Numbers and currencies.
copying         Words that are left in the source's language.
quotes          Quotation marks and brackets.
"""
