"""ROGUE-Zip: a classifier that learns a taxonomy in stages."""
