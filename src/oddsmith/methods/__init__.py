"""One file a method: an encoded table and case weights in, a fitted model out."""
