"""Users' files, however they were saved, as numbered rows."""
