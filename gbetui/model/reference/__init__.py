"""The offline reference: what each token of a row means, in general and in that row."""
