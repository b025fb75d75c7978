"""An app's strings, each under its key. Translations are spliced in, so all else stays as it was.

spliced     What all these formats share: values, their places, and plurals.
jsontree    JSON with the place of every part.
json, yaml, android, apple, xcstrings, properties       The formats.
"""
