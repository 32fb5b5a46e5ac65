"""The online allocation problems beside the Fisher market, a package each."""
