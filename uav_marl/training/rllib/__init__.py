"""The adapters through which RLlib runs the rules, and what RLlib's own algorithms need here."""
