"""The Ontology Neural Network: curvature, LOGOS and its tuning."""
