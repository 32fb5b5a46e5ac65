"""`Market.fit`: from a log of prices and purchases to a market's buyer types.

`arrays` makes a `log`, and so does `reading`, from a `wide` or a `long` table. `choices` and
`tastes` fit linear buyers to it, and `bundles` all others, both from a `sample` of bounded size.
`buyers` tests them on held-out records, `report` says what is in doubt, and `fit` leads.
"""
