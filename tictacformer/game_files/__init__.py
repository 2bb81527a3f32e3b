"""Reading and writing files of games: text, tables and JSON.

The cells decide, and moves are skipped only where they are plainly something else. `tables` and
`json_tables` cut a file into cells. `readings` lists the columns that may hold the moves, tries
each choice against the rules of the game, and refuses the file if two are left.
"""
