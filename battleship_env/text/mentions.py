from battleship_env.text.reading import BAD_KINDS, BadReplyError  # noqa: F401
