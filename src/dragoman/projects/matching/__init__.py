"""Which source, record and text of the output belong together, and who wrote that text.

units       Matches the records with the source. `sequences` compares two lists for it.
tying       Gives each unit its text, where there are no keys.
recording   Says who wrote each text, and for which source.
examining   What those ask of the aligner, the checks and the models.
"""
