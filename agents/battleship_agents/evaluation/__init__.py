"""Playing evaluation games, whatever the policies in them do, and what the games show."""
