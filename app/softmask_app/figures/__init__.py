"""Results to Plotly figures, without Gradio."""
