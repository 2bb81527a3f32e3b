"""The circuit: how a one-block model gets from the moves to its own, and the tests of that account.

    attention   looks at the six live marks by age, and adds up one vector for each
    the MLP     rules out taken squares mark by mark, and finds wins and threats in pairs of marks

`fitting.py` fits this account to a model, `claims.py` puts each piece in place of the part that
it explains, `groups.py` looks for the neurons behind each skill, and `memory.py` asks how much of
the deep play is only stored.
"""
