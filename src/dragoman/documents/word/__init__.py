"""WordprocessingML, the XML inside a DOCX file.

runs        A paragraph as a flat list of pieces, and the way back.
fields      Which pieces belong together, as a cross-reference's or a citation's do.
codes       Pieces as a segment's text and codes.
paragraphs  What there is to translate in each paragraph.
language    The language that Word checks the spelling in.
"""
