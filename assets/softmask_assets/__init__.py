"""Shipped models and measured results. Find them with `importlib.resources`."""
