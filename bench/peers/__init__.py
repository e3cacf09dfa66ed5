"""Other solvers, used as well as we know how."""
