"""What two devices say to each other. docs/protocol.md is the specification."""
