"""The command line, the service and the file job."""
