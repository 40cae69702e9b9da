"""Finding packages and their verifiers, as the rules describe them."""
