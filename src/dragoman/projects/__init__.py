"""Folders and updates: translating only what has changed, and never losing what people wrote.

    read outputs → record what people wrote → plan → translate the gaps → write

localising, checking, exporting     The public functions.
run         Goes through the files and the languages. `files` and `renames` say which those are.
reading     Opens a source with its output and its records.
updating    Plans and finishes one file's update. `reviewing` applies a review list to it.
matching/   Which source, record and text of the output belong together, and who wrote that text.
outputs/    Reads and writes an output, for each family of formats.
records/    What is remembered of each segment, and the ledger that holds it.
"""
