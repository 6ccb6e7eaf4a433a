"""gpuhound.toml, which holds a team's defaults and limits."""
