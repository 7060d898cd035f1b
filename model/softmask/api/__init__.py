"""The functions and classes that users call to generate, rank and judge."""
