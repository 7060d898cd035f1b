"""The shipped results as tables and verdicts, without Gradio. The Results tab and docs/results.md both show them."""
