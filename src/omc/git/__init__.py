"""Git's plumbing: commands, snapshots of working files, submodules and LFS."""
