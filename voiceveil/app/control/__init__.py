"""The control socket: its requests, its server and client, and the status."""
