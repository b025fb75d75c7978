"""HTTP around translators: the API that LibreTranslate's clients speak, and a page."""
