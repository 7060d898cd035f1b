"""The Gradio app and the command line. They use only the public interface of `softmask`."""
