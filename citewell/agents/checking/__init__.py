"""Whether evidence supports a claim: rules first, then entailment."""
