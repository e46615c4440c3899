"""Plans and task lists, and the files that hold them."""
