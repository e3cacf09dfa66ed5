"""Repair of tables: rules as text, over the columns of a frame or a file."""
