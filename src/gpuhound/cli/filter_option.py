"""The kind of option that a team default does not set."""

import click


class Filter(click.Option):
    """Narrows a list of what the project has. It takes no default, which could hide something that bills."""
