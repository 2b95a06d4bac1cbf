"""One module per generator. `docspider.navigation.registry` lists them."""
