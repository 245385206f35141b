"""The commands: arguments and printing. Each imports what it needs when it runs, so that help comes at once."""
