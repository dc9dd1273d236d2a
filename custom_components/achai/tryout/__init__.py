"""Try a model on a dozen sentences in a pretend home. Imported only when a user asks for it."""
