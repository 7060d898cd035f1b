"""Model folders on disk: reading, writing, migrating and cleaning them."""
