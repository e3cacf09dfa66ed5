"""ROGUE-Zip: a classifier that learns a taxonomy in stages.

Modules here say `import scipy`, which loads each of its parts when that is first used.
"""
