"""The gateway, and the client that talks to it."""
