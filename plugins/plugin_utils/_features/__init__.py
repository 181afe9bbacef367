"""One folder or file for each thing that an operator can ask for."""
