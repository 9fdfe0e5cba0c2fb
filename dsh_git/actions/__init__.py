"""One module for each thing a user does. An action joins the parts and returns a result; it never prints."""
