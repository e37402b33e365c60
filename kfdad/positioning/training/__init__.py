"""From a survey to a model, a file for each stage. `trainer.py` runs them in order."""
