"""The errors that users meet."""


class InputError(ValueError):
    """The question cannot be answered. Each of `problems` names a cause and its fix."""

    def __init__(self, *problems: str) -> None:
        super().__init__(*problems)
        self.problems = problems

    def __str__(self) -> str:
        if len(self.problems) == 1:
            return self.problems[0]
        return "\n- ".join([f"{len(self.problems)} problems to fix:", *self.problems])


class ReadError(InputError):
    """A file could not be reached. Unlike other problems, this one may pass if tried again."""
