"""Text, tables of cells, and safe writing."""
