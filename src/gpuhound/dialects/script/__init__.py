"""Commands, alone or in a shell script. They are read and never run."""
