"""This package reads users' files, however they were saved, as tokenised texts.

`reader.py` leads the way: it decodes a file, finds its layout and its columns, and splits its texts into tokens.
"""
