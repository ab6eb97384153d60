"""Other people's policies as agents: functions, classes, SB3 models, and the modules and files that hold them."""
