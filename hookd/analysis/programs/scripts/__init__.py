"""The files that programs run, one format to a module. Rows name these in `runs_files`."""
