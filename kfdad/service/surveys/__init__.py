"""Recording, editing and importing surveys, and keeping a model for each."""
