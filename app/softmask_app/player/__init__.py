"""The components that run in the browser: the trajectory player, reports, and the buttons that take results away.

Their templates are constant, and their values are JSON strings that the scripts write into the page with
`textContent`. So nothing that a user typed is ever read as markup.
"""
