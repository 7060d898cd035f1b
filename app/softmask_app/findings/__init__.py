"""The shipped results as tables and verdicts, without Gradio. The Results tab and docs/tables.md both show them."""
