"""All that a call would discard on this machine, in terms that undo can look up."""
