"""The ways past a sign-in that need more than a variable: sessions, cookie files and token commands."""
