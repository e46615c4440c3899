"""Parts for reading the output of checks that belong to no one ecosystem. `toolchains.reports` puts them to use."""
