"""What `gateTurns` needs to know of a turn: the files at its start, and which changes to them are its own."""
