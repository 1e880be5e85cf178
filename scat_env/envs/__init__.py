"""The engine behind each library's interface. No rules live here."""
