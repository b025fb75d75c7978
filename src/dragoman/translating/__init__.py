"""Between `Translator` and the search: codes, sentences, terms, and putting it all together."""
