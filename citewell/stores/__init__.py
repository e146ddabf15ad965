"""Where documents, vectors and the graph are kept."""
