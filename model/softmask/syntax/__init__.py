"""This package has tags and trees, and the taggers and parsers that find them."""
