"""The search for a witness. It works in floats, so it only ever proposes."""
