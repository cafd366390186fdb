"""FDA's adverse-event files: download, ingest and cohort."""
