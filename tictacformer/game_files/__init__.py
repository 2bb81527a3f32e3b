"""Reading and writing files of games: text, tables and JSON."""
