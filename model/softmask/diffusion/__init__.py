"""A trained denoiser among words: its vocabulary, the corrections to its draws, and the frames of its runs."""
