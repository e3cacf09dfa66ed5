"""The class graph and its readers. It imports neither repair nor learning."""
