"""Plans, agreements and overrides: nobody's work goes without a person being told."""
