"""One file for each command of script/bench. Its docstring is the command's help."""
