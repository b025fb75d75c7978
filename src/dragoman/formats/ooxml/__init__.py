"""Office Open XML: the paragraphs and runs inside a DOCX, PPTX or XLSX file.

runs        A paragraph as a flat list of pieces, and the way back.
fields      Which of Word's pieces belong together, as a cross-reference's or a citation's do.
codes       Pieces as a segment's text and codes.
paragraphs  What there is to translate in each paragraph.
language    The language that spelling is checked in.
"""
