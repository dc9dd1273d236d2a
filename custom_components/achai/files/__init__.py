"""Reading the files that users provide: text, JSON, documents, prompts and the workspace."""
