"""Text, errors, threads and signals: helpers that every layer may use."""
