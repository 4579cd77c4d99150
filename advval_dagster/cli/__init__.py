"""The command line: `advval check`, `advval assess` and `advval weights`."""
