"""One folder for each runtime, and the choice between them."""
