"""Labels for matplotlib: a door onto the solver."""
