"""What runs a trained model: `load`, `Model`, and the folders and systems behind them."""
