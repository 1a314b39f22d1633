"""The one error for what the user can put right."""


class UserError(ValueError):
    """Its message names the cause and the remedy, and is shown as it is. Any other ValueError is a bug."""
