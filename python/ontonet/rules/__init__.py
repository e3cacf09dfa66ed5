"""The words of the rule language. A rule registers itself when its module is imported."""
