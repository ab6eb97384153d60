"""Playing evaluation games, whatever the policies in them do."""
