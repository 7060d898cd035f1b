"""Results as files to take away. `pyproject.toml` registers each exporter under its file ending."""
