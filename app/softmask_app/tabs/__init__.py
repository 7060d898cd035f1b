"""One file a tab. They wire inputs to the library, and its results to the player and the figures."""
