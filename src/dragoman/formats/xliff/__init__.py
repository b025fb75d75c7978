"""XLIFF 1.2 and 2.0.

units       Units and their segments.
vendors     What Trados and memoQ add to them.
targets     Writing a translation into a unit.
document    Translating the units that have no translation.
updates     Carrying a file's translations into a new export of its sources.
"""
