"""The command line: `advval check` and `advval weights`."""
