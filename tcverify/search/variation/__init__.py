"""Making programs from programs, to grow or to shrink them."""
