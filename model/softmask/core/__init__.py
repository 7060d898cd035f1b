"""Parts of the method that import only torch and numpy."""
