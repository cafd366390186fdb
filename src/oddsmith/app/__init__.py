"""The app: a face on the library for a browser on the same computer."""
