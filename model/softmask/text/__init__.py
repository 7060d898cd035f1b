"""This package handles text: its tokens, vocabularies, corpus files and word statistics."""
