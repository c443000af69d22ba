"""The detector over HTTP and a WebSocket, and its web page."""
