"""The tray icon and its window: a client of the service, in a process of its own."""
