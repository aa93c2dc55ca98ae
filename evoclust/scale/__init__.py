"""Tables of any size: chunks of rows, a bounded sample, and refinement on all rows."""
