"""The networks that undo the noise."""
