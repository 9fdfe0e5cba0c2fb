"""The export document, the folder that holds it, and sealing."""
