"""Users' files, however they were saved, as tokenised texts."""
