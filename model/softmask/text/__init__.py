"""Tokens, vocabularies, corpus files, word statistics and importance."""
