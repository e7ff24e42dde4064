"""What the agents did, in sessions, turns and files. It reads the log and undo's stores."""
